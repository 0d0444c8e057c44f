#include "kshot/train/initial_weights.hpp"

#include <algorithm>

#include "kshot/core/error.hpp"
#include "kshot/core/files.hpp"
#include "kshot/eval/checkpoint.hpp"
#include "kshot/model/weights_file.hpp"
#include "kshot/store/run_folder.hpp"

namespace kshot {
namespace {

constexpr std::string_view backbone_prefix = "backbone.";

/// A file holds a bare backbone, or a model with one in it. DistributedDataParallel adds "module.".
NamedTensors with_our_names(const NamedTensors& given) {
  constexpr std::string_view wrapper = "module.";
  const bool is_bare = std::ranges::none_of(
      given, [](const auto& entry) { return entry.first.find(backbone_prefix) != std::string::npos; });
  NamedTensors renamed;
  for (const auto& [name, tensor] : given) {
    renamed.emplace(fmt::format("{}{}", is_bare ? backbone_prefix : "",
                                name.substr(name.starts_with(wrapper) ? wrapper.size() : 0)),
                    tensor);
  }
  return renamed;
}

void load_backbone(const Network& network, const NamedTensors& weights, const std::string& source) {
  network.parameters().load(weights, source, backbone_prefix);
  // ResNet-34 has every weight of ResNet-18.
  const NamedTensors own = network.parameters().named();
  for (const auto& [name, tensor] : weights) {
    if (name.starts_with(backbone_prefix) && tensor.dim() == 4 && !own.contains(name)) {
      throw InputError("{} also has {}, so it holds another architecture", source, name);
    }
  }
}

}  // namespace

bool load_initial_weights(const Network& network, const Settings& settings, const Pack& pack) {
  const std::string source = settings[backbone_init_key];
  if (source.empty()) return false;
  if (!fs::is_directory(source)) {
    load_backbone(network, with_our_names(read_weights(source)), source);
    return true;
  }
  const Checkpoint run = read_checkpoint(RunFolder(source).best_checkpoint());
  load_backbone(network, run.tensors, source);
  // Only the same images and splits prove that it never saw the classes that this run holds out.
  return run.record.origin.outside_weights ||
         run.record.origin.pack_parts.at("images") != pack.part_hash("images");
}

}  // namespace kshot
