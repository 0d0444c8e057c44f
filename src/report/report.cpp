#include "kshot/report/report.hpp"

#include <algorithm>
#include <map>

#include <fmt/ranges.h>

namespace kshot {
namespace {

std::string place_in_sweep(const std::string& variant, const nlohmann::json& axes) {
  return variant + axes.dump();
}

void count_missing_seeds(Report& report) {
  std::map<std::string, std::set<int64_t>> missing;
  for (const Finding* each : report.missing) {
    if (!each->point.run.empty())
      missing[place_in_sweep(each->point.variant, each->point.axes)].insert(each->point.seed);
  }
  for (Row& row : report.rows) {
    std::set<int64_t> seeds = missing[place_in_sweep(row.variant, row.axes())];
    for (const Sample& sample : row.samples) seeds.erase(sample.seed());
    row.missing_seeds = static_cast<int>(seeds.size());
  }
}

void note_several_builds(Report& report) {
  std::set<std::string> builds;
  for (const Row& row : report.rows) builds.insert(row.builds.begin(), row.builds.end());
  if (builds.size() > 1) {
    report.notes.push_back(
        fmt::format("The runs come from {} builds of kshot: {}.", builds.size(), fmt::join(builds, ", ")));
  }
}

}  // namespace

Report::Report(const Evidence& source) : evidence(&source) {
  pool_rows(*this);
  label_rows(*this);
  count_missing_seeds(*this);
  mark_winners(*this);
  compare_with_reference(*this);
  note_several_builds(*this);
}

nlohmann::json without(nlohmann::json labels, const std::vector<std::string>& keys) {
  for (const auto& key : keys) labels.erase(key);
  return labels;
}

void mark_winners(Report& report) {
  const auto& select = report.evidence->select;
  // Neither a selected file's hash nor the precision that a node happened to have makes another contest.
  std::vector<std::string> rivalries{"precision"};
  for (const auto& key : select) rivalries.insert(rivalries.end(), {key, key + ".contents"});
  std::map<std::string, std::vector<Row*>> contests;
  for (Row& row : report.rows) {
    const bool competes =
        std::ranges::any_of(select, [&](const auto& key) { return row.axes().contains(key); });
    if (!competes || !row.validation) continue;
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
