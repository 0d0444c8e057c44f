#include "library_convolution.hpp"

#include <ATen/ATen.h>

namespace kshot {

at::Tensor library_convolve(const Convolution& convolution) {
  const at::Tensor weight = convolution.weight.to(convolution.images.scalar_type());
  return channels_last(
      at::conv2d(channels_first(convolution.images), weight, {}, convolution.stride, weight.size(2) / 2));
}

ConvolutionGradients library_convolution_gradients(const Convolution& convolution,
                                                   const at::Tensor& gradient) {
  const at::Tensor weight = convolution.weight.to(convolution.images.scalar_type());
  const int64_t padding = weight.size(2) / 2;
  const auto [of_images, of_weight, of_bias] = at::convolution_backward(
      channels_first(gradient), channels_first(convolution.images), weight, std::nullopt,
      {convolution.stride, convolution.stride}, {padding, padding}, {1, 1}, false, {0, 0}, 1,
      {convolution.images_need_gradient, convolution.weight_needs_gradient, false});
  return {convolution.images_need_gradient ? channels_last(of_images) : at::Tensor(),
          convolution.weight_needs_gradient ? of_weight.to(convolution.weight.scalar_type()) : at::Tensor()};
}

}  // namespace kshot
