#include "../backend.hpp"

#include <ATen/ATen.h>

#include "../library_convolution.hpp"
#include "first_layer.hpp"
#include "norm_band.hpp"
#include "winograd.hpp"
#include "workers.hpp"

namespace kshot {
namespace {

/// Where a pass finds the convolution's output: in a tensor, or from a first layer on demand.
struct Convolved {
  const float* stored = nullptr;
  float* stored_gradient = nullptr;
  const FirstLayer* first_layer = nullptr;
};

void run_pass(NormPass pass, const NormJob& job, const Convolved& source) {
  // Only some images give statistics, and the workers share those evenly.
  const int group_tasks =
      pass == NormPass::moments ? job.statistics_images * job.image_bands() : job.group_bands();
  share_tasks(job.groups * group_tasks, [&](int worker, int64_t task) {
    const int index = task / group_tasks * job.group_bands() + task % group_tasks;
    const Band band = band_at(job, index);
    if (source.first_layer == nullptr) {
      float* gradient = source.stored_gradient ? source.stored_gradient + band.start : nullptr;
      return run_norm_band(pass, job, index, source.stored + band.start, gradient);
    }
    float* convolved = source.first_layer->convolve(worker, band);
    run_norm_band(pass, job, index, convolved, convolved);
    if (pass == NormPass::input_gradient) source.first_layer->add_weight_gradient(worker, band);
  });
}

void fill_table(const NormJob& job, void (*fill)(const NormJob&, int)) {
  share_tasks(job.table_row_size(), [&](int, int64_t cell) { fill(job, cell); });
}

void normalise(const NormJob& job, const Convolved& source) {
  run_pass(NormPass::moments, job, source);
  fill_table(job, fill_forward_table);
  run_pass(NormPass::output, job, source);
}

void normalise_backward(const NormJob& job, const Convolved& source) {
  run_pass(NormPass::gradient_sums, job, source);
  fill_table(job, fill_backward_table);
  run_pass(NormPass::input_gradient, job, source);
}

class CpuBackend : public Backend {
 public:
  at::ScalarType layer_type(at::ScalarType /*images*/) const override { return at::kFloat; }

  int band_rows(int /*height*/, int width) const override {
    constexpr int band_pixels = 128;
    return 2 * std::max(1, band_pixels / (2 * width));
  }

  at::Tensor forward(const Convolution& convolution, NormJob job) const override {
    if (FirstLayer::suits(convolution)) {
      const FirstLayer first_layer(convolution, job);
      normalise(job, {.first_layer = &first_layer});
      return {};
    }
    at::Tensor convolved = (suits_winograd(convolution) ? winograd_convolve : library_convolve)(convolution);
    normalise(job, {convolved.data_ptr<float>()});
    return convolved;
  }

  ConvolutionGradients backward(const Convolution& convolution, const at::Tensor& convolved,
                                NormJob job) const override {
    if (!convolved.defined()) {
      const FirstLayer first_layer(convolution, job);
      normalise_backward(job, {.first_layer = &first_layer});
      return {.weight = first_layer.weight_gradient()};
    }
    const at::Tensor gradient = at::empty_like(convolved);
    normalise_backward(job, {convolved.data_ptr<float>(), gradient.data_ptr<float>()});
    return (suits_winograd(convolution) ? winograd_gradients : library_convolution_gradients)(convolution,
                                                                                              gradient);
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
