#include "ops/prepare_images.hpp"

#include <ATen/ATen.h>
#include <ATen/DeviceGuard.h>

#include "backend.hpp"
#include "reference.hpp"

namespace kshot {
namespace {

at::Tensor fused_prepare_images(const at::Tensor& pixels, const at::Tensor& rows,
                                const at::Tensor& transforms, const PixelStatistics& statistics) {
  TORCH_CHECK(pixels.dim() == 4 && pixels.size(3) == 3 &&
                  transforms.numel() == rows.numel() * image_transform_floats &&
                  rows.device() == pixels.device() && transforms.device() == pixels.device(),
              "prepare_images: pixels ", pixels.sizes(), ", rows ", rows.sizes(), " and transforms ",
              transforms.sizes(), " must match, on one device");
  const at::DeviceGuard guard(pixels.device());
  at::Tensor output = at::empty({rows.numel(), pixels.size(1), pixels.size(2), 3}, transforms.options());
  PixelJob job{.images = static_cast<int>(output.size(0)),
               .height = static_cast<int>(output.size(1)),
               .width = static_cast<int>(output.size(2)),
               .pixels = pixels.const_data_ptr<uint8_t>(),
               .rows = rows.const_data_ptr<int64_t>(),
               .transforms = reinterpret_cast<const ImageTransform*>(transforms.const_data_ptr<float>()),
               .output = output.data_ptr<float>()};
  for (size_t channel = 0; channel < 3; ++channel) {
    job.mean[channel] = statistics.mean.at(channel);
    job.inverse_deviation[channel] = 1 / statistics.deviation.at(channel);
  }
  backend_of(pixels).prepare_images(job);
  return output;
}

}  // namespace

at::Tensor prepare_images(const at::Tensor& pixels, const at::Tensor& rows, const at::Tensor& transforms,
                          const PixelStatistics& statistics, at::ScalarType type, Kernels kernels) {
  const auto prepare = kernels == Kernels::fused ? fused_prepare_images : reference_prepare_images;
  return prepare(pixels.contiguous(), rows.contiguous(), transforms.contiguous(), statistics).to(type);
}

}  // namespace kshot
