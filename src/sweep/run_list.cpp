#include "kshot/sweep/run_list.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "kshot/core/files.hpp"
#include "kshot/store/run_folder.hpp"

namespace kshot {
namespace {

/// A run's label leaves out the axes on which its points differ.
std::string label_of(const SweepRun& run) {
  SweepPoint common = *run.points.front();
  for (const SweepPoint* point : run.points) {
    for (const auto& axis : run.points.front()->axes.items()) {
      if (point->axes.value(axis.key(), axis.value()) != axis.value()) common.axes.erase(axis.key());
    }
  }
  return (run.is_pretraining ? "pre-training for " : "") + describe(common);
}

void add_runs(const SweepIndex& index, bool pretraining, std::vector<SweepRun>& runs) {
  std::map<std::string, size_t> positions;
  for (const SweepPoint& point : index.points) {
    const std::string& id = pretraining ? point.pretraining : point.run;
    if (id.empty()) continue;
    const auto [position, is_new] = positions.emplace(id, runs.size());
    if (is_new) runs.push_back({.id = id, .is_pretraining = pretraining});
    runs[position->second].points.push_back(&point);
  }
}

bool has_its_results(const SweepRun& run, const RunFolder& folder) {
  if (run.is_pretraining) return fs::exists(folder.best_checkpoint());
  return fs::exists(folder.result_file()) && std::ranges::all_of(run.points, [&](const SweepPoint* point) {
           return fs::exists(folder.evaluation_file(point->evaluation));
         });
}

}  // namespace

std::vector<SweepRun> list_runs(const SweepIndex& index, const fs::path& folder, Monitor& monitor) {
  std::vector<SweepRun> runs;
  add_runs(index, true, runs);
  add_runs(index, false, runs);
  std::map<std::string, const TaskStatus*> failed_pretraining;
  for (SweepRun& run : runs) {
    run.label = label_of(run);
    run.status = monitor.status(run.id, [&] { return has_its_results(run, RunFolder(folder / run.id)); });
    if (run.is_pretraining && run.status.state == TaskState::failed) failed_pretraining[run.id] = &run.status;

    const auto blocker = failed_pretraining.find(run.points.front()->pretraining);
    if (run.status.state == TaskState::missing && blocker != failed_pretraining.end()) {
      run.status = *blocker->second;
      run.status.cause = "its pre-training failed: " + run.status.cause;
    }
  }
  return runs;
}

std::vector<SweepRun> list_runs(const SweepIndex& index, const fs::path& folder) {
  const JobHistory history(folder);
  Monitor monitor(history);
  return list_runs(index, folder, monitor);
}

std::map<TaskState, int> count_states(const std::vector<SweepRun>& runs) {
  std::map<TaskState, int> counts;
  for (const SweepRun& run : runs) {
    if (!run.is_pretraining) ++counts[run.status.state];
  }
  return counts;
}

std::string summarise(const std::vector<SweepRun>& runs) {
  int total = 0;
  std::vector<std::string> parts;
  for (const auto& [state, count] : count_states(runs)) {
    total += count;
    parts.push_back(fmt::format("{} {}", count, name_of(state)));
  }
  return fmt::format("{} run{}: {}", total, total == 1 ? "" : "s", fmt::join(parts, ", "));
}

}  // namespace kshot
