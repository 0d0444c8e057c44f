#include "../backend.hpp"

#include <ATen/ATen.h>

#include "../library_convolution.hpp"
#include "norm_band.hpp"
#include "workers.hpp"

namespace kshot {
namespace {

void run_stored_pass(NormPass pass, const NormJob& job, const float* convolved, float* gradient) {
  share_tasks(job.bands(), [&](int, int64_t index) {
    const Band band = band_at(job, index);
    if (pass == NormPass::moments && !band.gives_statistics) return;
    run_norm_band(pass, job, index, convolved + band.start, gradient ? gradient + band.start : nullptr);
  });
}

void fill_table(const NormJob& job, void (*fill)(const NormJob&, int)) {
  share_tasks(job.table_row_size(), [&](int, int64_t cell) { fill(job, cell); });
}

class CpuBackend : public Backend {
 public:
  at::ScalarType layer_type(at::ScalarType /*images*/) const override { return at::kFloat; }

  int band_rows(int /*height*/, int width) const override {
    constexpr int band_pixels = 128;
    return 2 * std::max(1, band_pixels / (2 * width));
  }

  at::Tensor forward(const Convolution& convolution, NormJob job) const override {
    at::Tensor convolved = library_convolve(convolution);
    if (job.statistics_images > 0)
      run_stored_pass(NormPass::moments, job, convolved.data_ptr<float>(), nullptr);
    fill_table(job, fill_forward_table);
    run_stored_pass(NormPass::output, job, convolved.data_ptr<float>(), nullptr);
    return convolved;
  }

  ConvolutionGradients backward(const Convolution& convolution, const at::Tensor& convolved,
                                NormJob job) const override {
    const at::Tensor gradient = at::empty_like(convolved);
    run_stored_pass(NormPass::gradient_sums, job, convolved.data_ptr<float>(), nullptr);
    fill_table(job, fill_backward_table);
    run_stored_pass(NormPass::input_gradient, job, convolved.data_ptr<float>(), gradient.data_ptr<float>());
    return library_convolution_gradients(convolution, gradient);
  }

  void prepare_images(const PixelJob& shared_job) const override {
    share_tasks(shared_job.images, [&](int, int64_t image) {
      // Copies, so the compiler knows that no store changes them.
      const PixelJob job = shared_job;
      const ImageTransform transform = job.transforms[image];
      for (int y = 0; y < job.height; ++y) {
        for (int x = 0; x < job.width; ++x) prepare_pixel(job, transform, image, y, x);
      }
    });
  }

  void draw_mask(const MaskJob& job) const override {
    share_tasks(job.groups, [&](int, int64_t group) {
      for (int64_t index = 0; index < job.group_size; ++index) draw_mask_element(job, group, index);
    });
  }
};

}  // namespace

const Backend& cpu_backend() {
  static const CpuBackend backend;
  return backend;
}

}  // namespace kshot
