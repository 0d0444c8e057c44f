#pragma once

#include "../backend.hpp"

namespace kshot {

/// A 3×3 convolution with stride 1, whose channel counts are multiples of 16.
bool suits_winograd(const Convolution& convolution);

at::Tensor winograd_convolve(const Convolution& convolution);

ConvolutionGradients winograd_gradients(const Convolution& convolution, const at::Tensor& gradient);

}  // namespace kshot
