#include "kshot/ops/prepare_images.hpp"

#include "reference.hpp"

namespace kshot {

at::Tensor prepare_images(const at::Tensor& pixels, const at::Tensor& rows, const at::Tensor& transforms,
                          const PixelStatistics& statistics, at::ScalarType type, Kernels /*kernels*/) {
  return reference_prepare_images(pixels, rows, transforms, statistics).to(type);
}

}  // namespace kshot
