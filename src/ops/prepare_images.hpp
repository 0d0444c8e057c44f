#pragma once

#include <ATen/core/Tensor.h>

#include "kshot/ops/kernels.hpp"
#include "ops/image_transform.hpp"

namespace kshot {

/// Gathers, augments and normalises: pixels uint8 [M, H, W, 3], rows int64 [N] and transforms fp32 [N, 7],
/// all on one device, give [N, H, W, 3] of `type`.
at::Tensor prepare_images(const at::Tensor& pixels, const at::Tensor& rows, const at::Tensor& transforms,
                          const PixelStatistics& statistics, at::ScalarType type, Kernels kernels);

}  // namespace kshot
