#pragma once

#include "backend.hpp"
#include "kshot/ops/layout.hpp"

namespace kshot {

/// ATen's convolution (oneDNN or cuDNN), in the images' type. Gives [N, H', W', O].
at::Tensor library_convolve(const Convolution& convolution);

ConvolutionGradients library_convolution_gradients(const Convolution& convolution,
                                                   const at::Tensor& gradient);

}  // namespace kshot
