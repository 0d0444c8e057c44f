#include "store/sweep_index.hpp"

#include <fmt/ranges.h>

#include "core/files.hpp"
#include "kshot/core/error.hpp"
#include "store/stored_format.hpp"

namespace kshot {
namespace {

constexpr StoredFormat sweep_format{1, "run the same 'kshot sweep' again, which writes it anew"};

fs::path index_file(const fs::path& folder) { return folder / "sweep.json"; }

}  // namespace

/// "pretraining" is the first of the earlier phases, and "later_phases" has any others.
void to_json(nlohmann::json& json, const SweepPoint& point) {
  const auto& phases = point.earlier_phases;
  json = {{"variant", point.variant},
          {"axes", point.axes},
          {"seed", point.seed},
          {"run", point.run},
          {"pretraining", phases.empty() ? "" : phases.front()},
          {"evaluation", point.evaluation}};
  if (phases.size() > 1) json["later_phases"] = std::vector(phases.begin() + 1, phases.end());
}

void from_json(const nlohmann::json& json, SweepPoint& point) {
  point = {json.at("variant"),
           json.at("axes"),
           json.at("seed"),
           json.at("run"),
           json.value("later_phases", std::vector<std::string>()),
           json.at("evaluation")};
  if (const std::string first = json.at("pretraining"); !first.empty())
    point.earlier_phases.insert(point.earlier_phases.begin(), first);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SweepIndex, axes, select, reference, points)

bool is_sweep_folder(const fs::path& folder) { return fs::exists(index_file(folder)); }

SweepIndex read_sweep_index(const fs::path& folder) {
  if (!is_sweep_folder(folder)) {
    throw InputError("{} is not a sweep's folder: it has no sweep.json", folder.string());
  }
  SweepIndex index;
  sweep_format.read_json(index_file(folder), [&](const nlohmann::json& json) { json.get_to(index); });
  return index;
}

void write_sweep_index(const fs::path& folder, const SweepIndex& index) {
  sweep_format.write_json(index_file(folder), index);
}

std::string plain_text(const nlohmann::json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_float()) return fmt::format("{}", value.get<double>());
  if (!value.is_array()) return value.dump();
  std::vector<std::string> items;
  for (const auto& item : value) items.push_back(plain_text(item));
  return fmt::format("{}", fmt::join(items, ","));
}

std::string describe(const SweepPoint& point) {
  std::string text = point.variant;
  for (const auto& axis : point.axes.items())
    text += fmt::format(" {}={}", axis.key(), plain_text(axis.value()));
  return fmt::format("{} seed={}", text, point.seed);
}

}  // namespace kshot
