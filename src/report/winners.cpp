#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "report/report.hpp"

namespace kshot {

bool has_selected_key(const Collection& collection, const nlohmann::json& axes) {
  return std::ranges::any_of(collection.select, [&](const std::string& key) { return axes.contains(key); });
}

void mark_winners(Report& report) {
  const auto& select = report.collection->select;
  // Rows compete for the mark if they differ only in these: the selected keys, the hashes of the files that
  // those name, and the precision, which depends on the node that ran them.
  std::vector<std::string> free_keys{"precision"};
  for (const auto& key : select) free_keys.insert(free_keys.end(), {key, key + ".contents"});
  std::map<std::string, std::vector<Row*>> groups;
  for (Row& row : report.rows) {
    if (!has_selected_key(*report.collection, row.axes()) || !row.validation) continue;
    groups[fmt::format("{} {} {}", place_in_sweep(row.variant, without(row.labels, free_keys)),
                       without(row.axes(), select).dump(), row.shape().shots)]
        .push_back(&row);
  }
  std::set<std::string> undecided;
  for (const CollectedResult* each : report.missing) {
    undecided.insert(place_in_sweep(each->point.variant, without(each->point.axes, select)));
  }
  for (const auto& [group, candidates] : groups) {
    Row& winner = **std::ranges::max_element(candidates, {}, &Row::validation);
    winner.selected = true;
    winner.provisional = undecided.contains(place_in_sweep(winner.variant, without(winner.axes(), select))) ||
                         std::ranges::any_of(candidates, [&](const Row* other) {
                           return other->samples.size() != winner.samples.size();
                         });
  }
}

}  // namespace kshot
