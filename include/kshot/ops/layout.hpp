#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/max_pool2d.h>

namespace kshot {

/// ATen's own convolutions and pooling take [N, C, H, W], and kshot's operators contiguous [N, H, W, C].
inline at::Tensor channels_first(const at::Tensor& images) { return images.permute({0, 3, 1, 2}); }
inline at::Tensor channels_last(const at::Tensor& images) {
  return images.permute({0, 2, 3, 1}).contiguous();
}

/// ResNet's: 3×3, with a stride of 2.
inline at::Tensor overlapping_max_pool(const at::Tensor& images) {
  return channels_last(at::max_pool2d(channels_first(images), 3, 2, 1));
}

/// Like sum(), but a dimension of one costs a GPU no kernel.
inline at::Tensor sum_over(const at::Tensor& values, int64_t dimension) {
  return values.size(dimension) == 1 ? values.squeeze(dimension) : values.sum(dimension);
}

}  // namespace kshot
