#include "kshot/sweep/plan.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "kshot/core/error.hpp"
#include "kshot/core/progress.hpp"
#include "kshot/store/identity.hpp"

namespace kshot {
namespace {

constexpr double most_points = 100'000;
constexpr size_t folder_name_length = 16;

double count_points(const Variant& variant) {
  double count = 1;
  for (const Axis& axis : variant.axes) count *= static_cast<double>(axis.positions.size());
  return count;
}

Stage first_stage(const Axis& axis) {
  Stage stage = Stage::runtime;
  for (const auto& key : axis.keys) stage = std::min(stage, Schema::find("setting", key).stage);
  return stage;
}

void check_sweep(const SweepFile& file) {
  double points = 0;
  for (const Variant& variant : file.variants) {
    points += count_points(variant);
    for (const Axis& axis : variant.axes) {
      if (first_stage(axis) == Stage::runtime) {
        throw InputError("{} doesn't change a run's results, so it can't be an axis", axis.keys.front());
      }
    }
  }
  if (points > most_points) throw InputError("the sweep has {} points; the limit is {}", points, most_points);
}

void point_out_overridden(const Variant& variant, const Settings& overrides) {
  for (const auto& [key, value] : overrides.given()) {
    if (!variant.own.given().contains(key) || variant.own.get(key) == value) continue;
    notify(
        fmt::format("variant {} sets {} to {}, but the command line overrides that, so it may no longer test "
                    "what its name says",
                    variant.name, key, to_toml(variant.own.get(key))));
  }
}

void point_out_lost_axes(const SweepIndex& index, const Settings& overrides) {
  for (const auto& key : index.axes | std::views::join) {
    if (overrides.given().contains(key))
      notify(fmt::format("the command line holds {} at {}, so it is not swept", key,
                         to_toml(overrides.get(key))));
  }
}

void point_out_equal_variants(const SweepIndex& index) {
  std::map<std::string, std::set<std::string>> evaluations;
  for (const SweepPoint& point : index.points) evaluations[point.variant].insert(point.evaluation);
  std::map<std::set<std::string>, std::string> variants;
  for (const auto& [variant, own] : evaluations) {
    if (const auto [other, is_new] = variants.emplace(own, variant); !is_new)
      notify(fmt::format("the variants {} and {} have the same settings, so they share their runs",
                         other->second, variant));
  }
}

/// Validation follows the evaluation keys. Pinning it before their axes apply keeps those from retraining.
Settings settings_at(const Variant& variant, size_t point, const Settings& overrides) {
  Settings settings = variant.settings;
  Settings evaluation;
  for (auto axis = variant.axes.rbegin(); axis != variant.axes.rend(); ++axis) {
    (first_stage(*axis) == Stage::eval ? evaluation : settings)
        .merge(axis->positions[point % axis->positions.size()]);
    point /= axis->positions.size();
  }
  settings.merge(overrides);
  evaluation.merge(overrides);
  settings = settings.pinned(Stage::train);
  settings.merge(evaluation);
  // Neither an axis nor the command line brings back the part that a variant leaves out.
  settings.switch_off(variant.own);
  return settings;
}

SweepPoint label_point(const Variant& variant, const Settings& settings) {
  SweepPoint point{.variant = variant.name, .seed = settings[seed_key]};
  for (const Axis& axis : variant.axes) {
    for (const auto& key : axis.keys) point.axes[key] = to_json(settings.get(key));
  }
  point.axes.erase(seed_key.name());
  return point;
}

void locate(SweepPoint& point, const Settings& settings, const Pack& pack) {
  point.run = "runs/" + identity(settings, pack, Stage::train).substr(0, folder_name_length);
  point.evaluation = identity(settings, pack, Stage::eval);
  if (std::get<int64_t>(settings.get("pretrain.epochs")) > 0) {
    point.pretraining =
        "pretrained/" + identity(settings, pack, Stage::pretrain).substr(0, folder_name_length);
  }
}

void note_axes(const Variant& variant, SweepIndex& index) {
  for (const Axis& axis : variant.axes) {
    auto keys = axis.keys;
    std::erase(keys, seed_key.name());
    if (!keys.empty() && std::ranges::count(index.axes, keys) == 0) index.axes.push_back(keys);
  }
}

}  // namespace

Plan make_plan(const SweepFile& file, const std::vector<std::string>& overrides, const Pack& pack,
               const PrepareRun& prepare) {
  check_sweep(file);
  const Settings given = settings_from_text(overrides);

  Plan plan{.index = {.select = file.select, .reference = file.reference}};
  for (const Variant& variant : file.variants) {
    note_axes(variant, plan.index);
    point_out_overridden(variant, given);
    // An override of an axis key makes several points the same.
    std::set<std::string> evaluations;
    for (size_t number = 0; number < static_cast<size_t>(count_points(variant)); ++number) {
      Settings settings = settings_at(variant, number, given);
      SweepPoint point = label_point(variant, settings);
      try {
        prepare(settings);
        locate(point, settings, pack);
      } catch (const InputError& error) {
        throw InputError("{}: {}", describe(point), error.what());
      }
      if (!evaluations.insert(point.evaluation).second) continue;
      plan.settings.emplace(point.evaluation, std::move(settings));
      plan.index.points.push_back(std::move(point));
    }
  }
  point_out_lost_axes(plan.index, given);
  point_out_equal_variants(plan.index);
  return plan;
}

}  // namespace kshot
