#include "store/migration.hpp"

#include <fmt/format.h>

#include "core/hash.hpp"
#include "kshot/core/method.hpp"

namespace kshot {
namespace {

/// Releases up to 0.2.0 recorded every key and no phase, so only this identity tells a pre-training's record
/// from that of a run that has not yet validated.
std::string pretraining_identity_of_0_2(const Result& result) {
  std::string text = "stage 0\n";
  for (const auto& item : result.settings.items()) {
    const KeySpec& key = Schema::find("setting", item.key());
    if (key.stage != Stage::pretrain ||
        (key.rules.neutral_default && item.value() == to_json(key.default_value)))
      continue;
    text +=
        fmt::format("{} = {}\n", item.key(),
                    result.files.contains(item.key()) ? result.files.at(item.key()) : item.value().dump());
  }
  for (const auto& [part, hash] : result.pack_parts) text += fmt::format("part {} {}\n", part, hash);
  return digest(text);
}

}  // namespace

void migrate(Result& result) {
  const std::optional<Settings> settings = settings_from_json(result.settings);
  if (!settings || !result.settings.contains("method")) return;
  if (result.phase.empty()) {
    const std::vector<Phase> phases = phases_of(*settings);
    result.phase =
        (result.run_identity == pretraining_identity_of_0_2(result) ? phases.front() : phases.back()).name;
  }
  result.settings = to_json(*settings);
}

}  // namespace kshot
