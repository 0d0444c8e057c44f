#include "kshot/ops/conv_layer.hpp"

#include "reference.hpp"

namespace kshot {

ConvLayerOutput conv_layer(const at::Tensor& images, const ConvLayer& layer, Kernels /*kernels*/) {
  return reference_conv_layer(images, layer);
}

}  // namespace kshot
