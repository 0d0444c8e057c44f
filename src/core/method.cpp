#include "kshot/core/method.hpp"

#include <algorithm>
#include <set>
#include <span>

#include <fmt/format.h>

#include "kshot/core/error.hpp"

namespace kshot {
namespace {

std::string method_name(const Settings& settings) { return std::get<std::string>(settings.get("method")); }

const MethodPlan* plan_of_method(const Settings& settings) {
  const auto found = Registry<MethodPlan>::all().find(method_name(settings));
  return found == Registry<MethodPlan>::all().end() ? nullptr : &found->second;
}

}  // namespace

Owner with_pixels() { return unless_on("data.features"); }

Owner with_episodes() {
  return [](const Settings& settings) {
    if (has_phase(settings, Phase::Kind::episodes)) return std::string();
    return fmt::format("method \"{}\" trains on no episodes with these settings", method_name(settings));
  };
}

Owner with_component(std::string name) {
  return [name = std::move(name)](const Settings& settings) {
    const MethodPlan* plan = plan_of_method(settings);
    if (plan == nullptr || std::ranges::count(plan->components, name) > 0) return std::string();
    return fmt::format("method is \"{}\"", method_name(settings));
  };
}

std::vector<Phase> phases_of(const Settings& settings) {
  const MethodPlan* plan = plan_of_method(settings);
  std::vector<Phase> phases =
      plan != nullptr && plan->phases ? plan->phases(settings) : std::vector<Phase>{{"train"}};
  if (settings[pretrain_epochs_key] > 0 && settings.reads(pretrain_epochs_key.name()))
    phases.insert(phases.begin(), {"pretrain", Phase::Kind::classification});
  std::set<std::string> names;
  for (const Phase& phase : phases) names.insert(phase.name);
  if (names.size() < phases.size() || names.empty() || phases.back().kind == Phase::Kind::classification)
    throw Failure("the phases of method \"{}\" need different names, and must end in episodes or a fit",
                  method_name(settings));
  return phases;
}

bool has_phase(const Settings& settings, Phase::Kind kind) {
  return std::ranges::count(phases_of(settings), kind, &Phase::kind) > 0;
}

bool belongs_to(std::span<const Phase> phases, std::string_view name) {
  return std::ranges::any_of(
      phases, [&](const Phase& phase) { return !phase.prefix.empty() && name.starts_with(phase.prefix); });
}

Settings settings_of_phase(const Settings& settings, std::string_view phase) {
  const std::vector<Phase> phases = phases_of(settings);
  const auto own = std::ranges::find(phases, phase, &Phase::name);
  if (own == phases.end()) throw std::logic_error(fmt::format("the run has no phase '{}'", phase));
  return settings.effective().only([&](const std::string& name, const KeySpec& key) {
    if (own->kind == Phase::Kind::classification) return key.stage != Stage::train;
    return !belongs_to({own + 1, phases.end()}, name);
  });
}

}  // namespace kshot
