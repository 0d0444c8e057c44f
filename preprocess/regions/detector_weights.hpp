#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include <ATen/core/Tensor.h>

#include "nn/weights_file.hpp"
#include "ops/conv_layer.hpp"

namespace kshot {

/// A convolution with its bias or batch norm, for inference. Maps are [N, H, W, C].
class FrozenConv {
 public:
  FrozenConv() = default;
  FrozenConv(const at::Tensor& weight, const at::Tensor& bias, int64_t stride, at::Device device);

  at::Tensor operator()(const at::Tensor& maps, Activation activation, const at::Tensor& residual = {}) const;

 private:
  ConvLayer layer_;
};

struct ConvShape {
  int64_t outputs = 0;
  int64_t inputs = 0;
  int64_t kernel = 1;
  int64_t stride = 1;
};

/// A torchvision Faster R-CNN state dict, under today's key names. A missing or misshapen tensor is an
/// InputError that names it.
class DetectorWeights {
 public:
  /// `epsilon` is batch norm's, which a state dict doesn't hold.
  DetectorWeights(std::filesystem::path path, std::optional<double> epsilon, at::Device device);

  /// Whether these are a user's own v1 weights, whose features depend on an epsilon that was only assumed.
  bool need_their_epsilon() const;

  bool has(const std::string& module) const { return tensors_.contains(module + ".weight"); }
  int64_t outputs_of(const std::string& module) const;

  /// With batch norm `norm` folded in if there is such a module, and otherwise with its own bias.
  FrozenConv conv(const std::string& module, const std::string& norm, ConvShape shape) const;
  /// A linear layer over a flattened `side`×`side` map, as a 1×1 convolution over the channels-last map.
  FrozenConv linear(const std::string& module, int64_t outputs, int64_t channels, int64_t side) const;
  /// One layer that gives `count` scores and then 4·`count` box deltas.
  FrozenConv predictor(const std::string& scores, const std::string& deltas, int64_t count,
                       int64_t inputs) const;

 private:
  const at::Tensor& find(const std::string& key) const;
  at::Tensor get(const std::string& key, at::IntArrayRef shape) const;

  std::filesystem::path path_;
  at::Device device_;
  NamedTensors tensors_;
  double epsilon_ = 0;
};

}  // namespace kshot
