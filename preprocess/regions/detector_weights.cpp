#include "preprocess/regions/detector_weights.hpp"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include "kshot/core/error.hpp"

namespace kshot {
namespace {

/// Before 0.13, torchvision didn't wrap these convolutions in sequences.
std::string current_key(std::string key) {
  const std::string module = key.substr(0, key.rfind('.'));
  if (module == "rpn.head.conv") return key.insert(module.size(), ".0.0");
  const bool is_bare = module.starts_with("backbone.fpn.") && std::ranges::count(module, '.') == 3;
  return is_bare ? key.insert(module.size(), ".0") : key;
}

}  // namespace

FrozenConv::FrozenConv(const at::Tensor& weight, const at::Tensor& bias, int64_t stride, at::Device device) {
  const at::Tensor shift = bias.to(device);
  // With these statistics, the layer's batch norm only adds the bias.
  layer_ = {.weight = weight.to(device).contiguous(at::MemoryFormat::ChannelsLast),
            .stride = stride,
            .scale = at::ones_like(shift),
            .shift = shift,
            .running_mean = at::zeros_like(shift),
            .running_variance = at::full_like(shift, 1 - batch_norm_epsilon)};
}

at::Tensor FrozenConv::operator()(const at::Tensor& maps, Activation activation,
                                  const at::Tensor& residual) const {
  ConvLayer layer = layer_;
  layer.activation = activation;
  layer.residual = residual;
  return conv_layer(maps, layer, Kernels::fused).images;
}

DetectorWeights::DetectorWeights(std::filesystem::path path, std::optional<double> epsilon, at::Device device)
    : path_(std::move(path)), device_(device) {
  const NamedTensors stored =
      without_key_prefix(read_weights(path_), {"backbone.body.conv1.weight"}, path_.string());
  for (const auto& [key, tensor] : stored) tensors_.emplace(current_key(key), tensor);
  // The published v1 weights, and those tuned from them, have frozen batch norm without an epsilon.
  const bool is_v2 = has("backbone.fpn.inner_blocks.0.1");
  const bool has_old_keys = stored.contains("rpn.head.conv.weight");
  const bool is_frozen = has_old_keys || !tensors_.contains("backbone.body.bn1.num_batches_tracked");
  epsilon_ = epsilon.value_or(!is_v2 && is_frozen ? 0 : 1e-5);
}

bool DetectorWeights::need_their_epsilon() const {
  constexpr int64_t coco_classes = 91;
  // Below this, an epsilon of 1e-5 changes a channel by over 0.5%.
  constexpr float small_variance = 1e-3F;
  return epsilon_ == 0 && outputs_of("roi_heads.box_predictor.cls_score") != coco_classes &&
         std::ranges::any_of(tensors_, [](const auto& entry) {
           return entry.first.ends_with(".running_var") &&
                  entry.second.lt(small_variance).any().item().toBool();
         });
}

const at::Tensor& DetectorWeights::find(const std::string& key) const {
  const auto found = tensors_.find(key);
  if (found == tensors_.end()) {
    throw InputError("{} is not torchvision's Faster R-CNN ResNet-50-FPN: it has no '{}'", path_.string(),
                     key);
  }
  return found->second;
}

at::Tensor DetectorWeights::get(const std::string& key, at::IntArrayRef shape) const {
  const at::Tensor& tensor = find(key);
  if (tensor.sizes() != shape) {
    throw InputError("{} is not torchvision's Faster R-CNN ResNet-50-FPN: '{}' has the shape {}, not {}",
                     path_.string(), key, tensor.sizes().vec(), shape.vec());
  }
  if (!std::isfinite(tensor.sum().item<float>())) {
    throw InputError("{} is damaged: '{}' holds values that are not finite", path_.string(), key);
  }
  return tensor.to(at::kFloat);
}

int64_t DetectorWeights::outputs_of(const std::string& module) const {
  return find(module + ".bias").numel();
}

FrozenConv DetectorWeights::conv(const std::string& module, const std::string& norm, ConvShape shape) const {
  const at::Tensor weight =
      get(module + ".weight", {shape.outputs, shape.inputs, shape.kernel, shape.kernel});
  if (!has(norm)) return {weight, get(module + ".bias", shape.outputs), shape.stride, device_};

  const auto of_norm = [&](const char* name) { return get(norm + name, shape.outputs); };
  const at::Tensor scale = of_norm(".weight") * (of_norm(".running_var") + epsilon_).rsqrt();
  if (!scale.isfinite().all().item<bool>()) {
    throw InputError("{}: '{}' has a variance of 0 or less; if it was trained so, pass --norm-epsilon 1e-5",
                     path_.string(), norm);
  }
  return {weight * scale.view({-1, 1, 1, 1}), of_norm(".bias") - of_norm(".running_mean") * scale,
          shape.stride, device_};
}

FrozenConv DetectorWeights::linear(const std::string& module, int64_t outputs, int64_t channels,
                                   int64_t side) const {
  const at::Tensor weight = get(module + ".weight", {outputs, channels * side * side});
  return {weight.reshape({outputs, channels, -1}).transpose(1, 2).reshape({outputs, -1, 1, 1}),
          get(module + ".bias", outputs), 1, device_};
}

FrozenConv DetectorWeights::predictor(const std::string& scores, const std::string& deltas, int64_t count,
                                      int64_t inputs) const {
  const auto weight = [&](const std::string& module, int64_t outputs) {
    std::vector<int64_t> shape{outputs, inputs};
    if (find(module + ".weight").dim() == 4) shape.resize(4, 1);
    return get(module + ".weight", shape).reshape({outputs, inputs, 1, 1});
  };
  return {at::cat({weight(scores, count), weight(deltas, 4 * count)}),
          at::cat({get(scores + ".bias", count), get(deltas + ".bias", 4 * count)}), 1, device_};
}

}  // namespace kshot
