#include "report/report.hpp"

#include <algorithm>
#include <map>

#include <fmt/ranges.h>

namespace kshot {
namespace {

void count_missing_seeds(Report& report) {
  std::map<std::string, std::set<int64_t>> missing;
  for (const CollectedResult* each : report.missing) {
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

Report::Report(const Collection& source) : collection(&source) {
  pool_rows(*this);
  label_rows(*this);
  count_missing_seeds(*this);
  mark_winners(*this);
  compare_with_reference(*this);
  note_several_builds(*this);
  for (const CollectedResult* each : missing) {
    if (each->is_damaged) damage.insert(each->history.cause);
  }
}

std::string place_in_sweep(const std::string& variant, const nlohmann::json& axes) {
  return variant + axes.dump();
}

std::set<std::string> Report::references() const {
  std::set<std::string> variants;
  for (const Difference& difference : differences) variants.insert(difference.reference->variant);
  return variants;
}

nlohmann::json without(nlohmann::json labels, const std::vector<std::string>& keys) {
  for (const auto& key : keys) labels.erase(key);
  return labels;
}

}  // namespace kshot
