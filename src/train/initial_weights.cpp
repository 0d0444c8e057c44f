#include "train/initial_weights.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "core/files.hpp"
#include "eval/pack_checks.hpp"
#include "eval/seen_classes.hpp"
#include "kshot/core/error.hpp"
#include "nn/weights_file.hpp"
#include "store/run_folder.hpp"
#include "train/pretraining.hpp"

namespace kshot {
namespace {

constexpr std::string_view backbone_prefix = "backbone.";

/// A file holds a bare backbone, or a model with one in it under any prefix.
NamedTensors with_our_names(const Network& network, const std::string& source) {
  std::vector<std::string> keys;
  for (const auto& [name, tensor] : network.parameters().named()) {
    if (name.starts_with(backbone_prefix)) keys.push_back(name.substr(backbone_prefix.size()));
  }
  NamedTensors renamed;
  for (const auto& [name, tensor] : without_key_prefix(read_weights(source), keys, source))
    renamed.emplace(std::string(backbone_prefix) + name, tensor);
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

/// Nothing for weights that kshot didn't train.
std::optional<RunRecord> record_of_weights(const std::string& source) {
  if (fs::is_directory(source)) return read_checkpoint(RunFolder(source).best_checkpoint()).record;
  try {
    return read_checkpoint(source).record;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

void check_initial_weights(const Settings& settings, const Pack& pack) {
  const std::string source = settings[backbone_init_key];
  if (source.empty()) return;
  const bool stays_frozen = settings[pretrain_epochs_key] == 0 && !tunes_encoder(settings);
  // The thousands of runs of a sweep may all need the same check, which reads both packs.
  static thread_local std::set<std::string> passed;
  std::string question = fmt::format("{} {} {}", source, pack.part_hash("images"), stays_frozen);
  for (const char* key : {"eval.split", "eval.allow_seen_classes", "eval.allow_other_size"})
    question += to_toml(settings.get(key));
  if (passed.contains(question)) return;

  if (const auto earlier = record_of_weights(source)) {
    const std::string name = fmt::format("backbone.init ({})", source);
    if (stays_frozen) check_image_size(earlier->inputs, name, settings, pack);
    check_classes_are_unseen(*earlier, name, settings, pack);
  }
  passed.insert(question);
}

void load_initial_weights(const Network& network, const Settings& settings, RunRecord& record) {
  const std::string source = settings[backbone_init_key];
  if (source.empty()) return;
  if (!fs::is_directory(source)) {
    load_backbone(network, with_our_names(network, source), source);
    record.origin.outside_weights = true;
    if (const auto earlier = record_of_weights(source)) inherit_seen_classes(record, *earlier);
    return;
  }
  const Checkpoint run = read_checkpoint(RunFolder(source).best_checkpoint());
  load_backbone(network, run.tensors, source);
  inherit_seen_classes(record, run.record);
  // Only the same images and splits prove that it never saw the classes that this run holds out.
  record.origin.outside_weights |=
      run.record.origin.outside_weights ||
      run.record.origin.pack_parts.at("images") != record.origin.pack_parts.at("images");
}

}  // namespace kshot
