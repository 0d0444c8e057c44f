#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <ATen/core/Tensor.h>

#include "ops/prepare_images.hpp"

namespace kshot {

/// A copy on `device` that doesn't make the host wait.
at::Tensor upload(const at::Tensor& values, at::Device device);
at::Tensor upload(std::span<const int64_t> values, at::Device device);

/// uint8 images that stay where they are mapped or, if they fit in `device_bytes`, on the GPU.
class Pixels {
 public:
  /// Each shard is N×H×W×3, and must outlive this.
  Pixels(const std::vector<std::span<const uint8_t>>& shards, int64_t height, int64_t width,
         at::Device device, int64_t device_bytes);

  /// These rows, normalised, as [N, H, W, 3] of `type`. Without transforms they are left as they are.
  at::Tensor prepare(std::span<const int64_t> rows, std::vector<ImageTransform> transforms,
                     at::ScalarType type, Kernels kernels) const;

 private:
  at::Tensor stage(std::span<const int64_t> rows) const;

  int64_t height_;
  int64_t width_;
  at::Device device_;
  std::vector<const uint8_t*> images_;
  /// All the images as one tensor on the device, where that is possible.
  at::Tensor resident_;
};

}  // namespace kshot
