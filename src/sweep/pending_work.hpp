#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sweep/plan.hpp"
#include "sweep/run_list.hpp"
#include "sweep/sweep.hpp"

namespace kshot {

/// Compares a plan with what its folder holds, and works out what is left to do.
class PendingWork {
 public:
  PendingWork(const SweepRequest& request, const Plan& plan, const JobHistory& history, Monitor& monitor);

  const std::vector<SweepRun>& runs() const { return runs_; }
  const Work& work() const { return work_; }
  /// The runs that start afresh.
  const std::set<std::string>& fresh() const { return fresh_; }

  /// Writes what the tasks will read.
  void prepare_folder() const;

 private:
  bool may_reuse() const;
  void pick_reruns();
  void refuse_to_discard(const std::filesystem::path& input, std::string_view name) const;
  void protect_inputs() const;
  std::string builds_of(const SweepRun& run) const;
  void refuse_other_builds() const;
  void list_tasks();
  std::filesystem::path frozen_settings(const SweepPoint& point);
  JobTask task_for(const SweepRun& run);
  void add_evaluations(const SweepRun& run, JobTask& task);

  const SweepRequest* request_;
  const Plan* plan_;
  const JobHistory* history_;
  std::vector<SweepRun> runs_;
  std::set<std::string> fresh_;
  std::map<std::filesystem::path, std::string> files_;
  Work work_;
};

}  // namespace kshot
