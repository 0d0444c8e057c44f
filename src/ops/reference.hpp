#pragma once

#include "kshot/ops/conv_layer.hpp"
#include "kshot/ops/prepare_images.hpp"

namespace kshot {

/// ATen's convolution on [N, H, W, C] images, in their type.
at::Tensor reference_convolution(const at::Tensor& images, const at::Tensor& weight, int64_t stride);

ConvLayerOutput reference_conv_layer(const at::Tensor& images, const ConvLayer& layer);

at::Tensor reference_prepare_images(const at::Tensor& pixels, const at::Tensor& rows,
                                    const at::Tensor& transforms, const PixelStatistics& statistics);

}  // namespace kshot
