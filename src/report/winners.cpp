#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "kshot/report/report.hpp"

namespace kshot {

bool has_selected_key(const Evidence& evidence, const nlohmann::json& axes) {
  return std::ranges::any_of(evidence.select, [&](const std::string& key) { return axes.contains(key); });
}

void mark_winners(Report& report) {
  const auto& select = report.evidence->select;
  // Neither a selected file's hash nor the precision that a node happened to have makes another contest.
  std::vector<std::string> rivalries{"precision"};
  for (const auto& key : select) rivalries.insert(rivalries.end(), {key, key + ".contents"});
  std::map<std::string, std::vector<Row*>> contests;
  for (Row& row : report.rows) {
    if (!has_selected_key(*report.evidence, row.axes()) || !row.validation) continue;
    contests[fmt::format("{} {} {}", place_in_sweep(row.variant, without(row.labels, rivalries)),
                         without(row.axes(), select).dump(), row.shape().shots)]
        .push_back(&row);
  }
  std::set<std::string> undecided;
  for (const Finding* each : report.missing) {
    undecided.insert(place_in_sweep(each->point.variant, without(each->point.axes, select)));
  }
  for (const auto& [contest, rivals] : contests) {
    Row& winner = **std::ranges::max_element(rivals, {}, &Row::validation);
    winner.selected = true;
    winner.provisional = undecided.contains(place_in_sweep(winner.variant, without(winner.axes(), select))) ||
                         std::ranges::any_of(rivals, [&](const Row* rival) {
                           return rival->samples.size() != winner.samples.size();
                         });
  }
}

}  // namespace kshot
