#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "sweep/slurm.hpp"

namespace kshot {

enum class TaskState { done, running, queued, stopped, failed, missing, unknown };

std::string_view name_of(TaskState state);

struct TaskStatus {
  TaskState state = TaskState::missing;
  /// Why it is not done.
  std::string cause;
  /// Its Slurm job, while that is queued or running.
  std::string job;
  /// Empty if it never started.
  std::filesystem::path log;

  bool is_active() const { return state == TaskState::running || state == TaskState::queued; }
};

/// What became of a history's tasks. Our files are the truth; Slurm is asked at most once, when they can't
/// tell.
class Monitor {
 public:
  explicit Monitor(const JobHistory& history);

  TaskStatus status(const std::string& id, const std::function<bool()>& is_done);
  /// The Slurm arrays with a job that is queued or running, and their submissions.
  std::map<std::string, const Submission*> active_arrays();
  /// The submission of the local executor, if one is at work.
  const Submission* active_local_submission() const;

  /// Why Slurm could not be asked. Empty if it answered, or was not needed.
  const std::string& queue_error() const { return queue_error_; }

 private:
  const slurm::Queue& queue();
  TaskStatus from_slurm(const Attempt& attempt);
  TaskStatus from_this_machine(const Attempt& attempt) const;

  const JobHistory* history_;
  std::optional<std::string> claim_owner_;
  std::optional<slurm::Queue> queue_;
  std::string queue_error_;
};

/// Returns when none of the folder's Slurm jobs is queued or running.
void wait_for_jobs(const std::filesystem::path& folder);

/// Stops the folder's Slurm jobs and local runs, and waits for them to end. False if there were none.
bool cancel_jobs(const std::filesystem::path& folder);

}  // namespace kshot
