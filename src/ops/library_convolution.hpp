#pragma once

#include "backend.hpp"

namespace kshot {

/// ATen's convolution (oneDNN or cuDNN), in the images' type. Gives [N, H', W', O].
at::Tensor library_convolve(const Convolution& convolution);

ConvolutionGradients library_convolution_gradients(const Convolution& convolution,
                                                   const at::Tensor& gradient);

inline at::Tensor channels_first(const at::Tensor& images) { return images.permute({0, 3, 1, 2}); }
inline at::Tensor channels_last(const at::Tensor& images) {
  return images.permute({0, 2, 3, 1}).contiguous();
}

}  // namespace kshot
