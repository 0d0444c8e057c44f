#include "../backend.hpp"

#include <ATen/ATen.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>

#include "../library_convolution.hpp"
#include "kernels.hpp"

namespace kshot {
namespace {

template <class Job>
void launch_checked(void (*launch)(const Job&, cudaStream_t), const Job& job) {
  launch(job, c10::cuda::getCurrentCUDAStream());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

class CudaBackend : public Backend {
 public:
  at::ScalarType layer_type(at::ScalarType images) const override {
    return images == at::kBFloat16 ? images : at::kFloat;
  }

  /// At most four bands an image: enough blocks to fill a GPU, and few sums to pool.
  int band_rows(int height, int /*width*/) const override { return std::max(8, (height + 7) / 8 * 2); }

  at::Tensor forward(const Convolution& convolution, NormJob job) const override {
    at::Tensor convolved = library_convolve(convolution);
    job.convolved = convolved.data_ptr();
    launch_checked(launch_norm_forward, job);
    return convolved;
  }

  ConvolutionGradients backward(const Convolution& convolution, const at::Tensor& convolved,
                                NormJob job) const override {
    const at::Tensor gradient = at::empty_like(convolved);
    job.convolved = convolved.data_ptr();
    job.convolved_gradient = gradient.data_ptr();
    launch_checked(launch_norm_backward, job);
    return library_convolution_gradients(convolution, gradient);
  }

  void prepare_images(const PixelJob& job) const override { launch_checked(launch_prepare_images, job); }
  void draw_mask(const MaskJob& job) const override { launch_checked(launch_draw_mask, job); }
};

}  // namespace

const Backend& cuda_backend() {
  static const CudaBackend backend;
  return backend;
}

}  // namespace kshot
