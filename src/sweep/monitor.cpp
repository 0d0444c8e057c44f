#include "sweep/monitor.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <thread>

#include "core/files.hpp"
#include "core/progress.hpp"
#include "kshot/core/error.hpp"
#include "store/claim.hpp"
#include "sweep/task_log.hpp"

namespace kshot {
namespace {

std::optional<int> recorded_exit(const Attempt& attempt) {
  std::ifstream file(attempt.submission->exit_file(attempt.slot));
  int status = 0;
  return file >> status ? std::optional(status) : std::nullopt;
}

/// What the files say of an attempt that no longer runs. `ending` is the executor's word on it, if any.
TaskStatus ended_status(const Attempt& attempt, const std::string& ending) {
  const Submission& submission = *attempt.submission;
  const fs::path log = submission.log(attempt.slot);
  const auto status = recorded_exit(attempt);
  if (status == 0)
    return {TaskState::missing, "it ended well, but without the results that the sweep now needs"};
  if (status && status != static_cast<int>(ExitCode::resumable)) {
    return {TaskState::failed, cause_of_exit(log, *status)};
  }
  const TaskState state = fs::exists(log) ? TaskState::stopped : TaskState::missing;
  if (fs::exists(submission.cancel_file())) return {state, "cancelled"};
  if (status) return {state, cause_of_exit(log, *status)};
  if (!ending.empty()) return {state, ending};
  if (fs::exists(submission.refusal_file())) return {state, read_file(submission.refusal_file())};
  return {state, state == TaskState::stopped ? "interrupted" : "it never started"};
}

/// Looks often at first, and then seldom enough for a busy controller. False if time ran out.
bool poll(const std::function<bool()>& is_over, double seconds = std::numeric_limits<double>::infinity()) {
  for (const Stopwatch waited; !is_over();) {
    if (waited.seconds() > seconds) return false;
    std::this_thread::sleep_for(std::chrono::duration<double>(std::clamp(waited.seconds() / 20, 0.5, 60.0)));
  }
  return true;
}

}  // namespace

std::string_view name_of(TaskState state) {
  constexpr std::array names{"done", "running", "queued", "stopped", "failed", "missing", "unknown"};
  return names.at(static_cast<size_t>(state));
}

Monitor::Monitor(const JobHistory& history)
    : history_(&history), claim_owner_(Claim::owner(history.folder())) {}

TaskStatus Monitor::status(const std::string& id, const std::function<bool()>& is_done) {
  const auto attempt = history_->latest(id);
  if (is_done()) return {TaskState::done};
  if (!attempt) return {TaskState::missing, "not submitted"};
  TaskStatus status = attempt->submission->on_slurm ? from_slurm(*attempt) : from_this_machine(*attempt);
  // It may have finished while Slurm was answering.
  if (is_done()) return {TaskState::done};
  if (const fs::path log = attempt->submission->log(attempt->slot); fs::exists(log)) status.log = log;
  return status;
}

std::map<std::string, const Submission*> Monitor::active_arrays() {
  std::map<std::string, const Submission*> arrays;
  for (const auto& [key, job] : queue()) {
    if (job.has_ended() || arrays.contains(job.array)) continue;
    const auto submission = std::ranges::find(history_->submissions(), key.first, &Submission::owner);
    if (submission != history_->submissions().end()) arrays[job.array] = &*submission;
  }
  return arrays;
}

const Submission* Monitor::active_local_submission() const {
  const auto& submissions = history_->submissions();
  return !submissions.empty() && submissions.back().owner == claim_owner_ ? &submissions.back() : nullptr;
}

const slurm::Queue& Monitor::queue() {
  if (queue_) return *queue_;
  try {
    return queue_.emplace(slurm::read_queue(*history_));
  } catch (const Failure& error) {
    queue_error_ = error.what();
    return queue_.emplace();
  }
}

TaskStatus Monitor::from_slurm(const Attempt& attempt) {
  const Submission& submission = *attempt.submission;
  // Its job may go on with other runs, but won't start this one again.
  if (recorded_exit(attempt)) return ended_status(attempt, "");
  const size_t index = attempt.slot / submission.tasks_per_job;
  const auto found = queue().find({submission.owner, index});
  const slurm::Job* job = found == queue().end() ? nullptr : &found->second;
  if (job != nullptr && job->state == "PENDING") {
    return {TaskState::queued, job->reason == "None" ? "" : job->reason, job->id()};
  }
  if (job != nullptr && !job->has_ended())
    return {TaskState::running, last_log_line(submission.log(attempt.slot)), job->id()};
  if (!queue_error_.empty()) return {TaskState::unknown, queue_error_};

  std::string ending = slurm_end_message(submission.job_log(std::to_string(index)));
  if (ending.empty() && job != nullptr) ending = fmt::format("job {} ended as {}", job->id(), job->state);
  return ended_status(attempt, ending.empty() ? "" : "Slurm: " + ending);
}

TaskStatus Monitor::from_this_machine(const Attempt& attempt) const {
  if (attempt.submission != active_local_submission() || recorded_exit(attempt))
    return ended_status(attempt, "");
  const fs::path log = attempt.submission->log(attempt.slot);
  return fs::exists(log) ? TaskStatus{TaskState::running, last_log_line(log)} : TaskStatus{TaskState::queued};
}

void wait_for_jobs(const fs::path& folder) {
  std::string last_error;
  poll([&] {
    const JobHistory history(folder);
    Monitor monitor(history);
    const bool is_idle = monitor.active_arrays().empty();
    if (monitor.queue_error() != std::exchange(last_error, monitor.queue_error()) && !last_error.empty()) {
      notify(last_error + "; still waiting");
    }
    return is_idle && last_error.empty();
  });
}

bool cancel_jobs(const fs::path& folder) {
  const JobHistory history(folder);
  Monitor monitor(history);
  const Submission* local = monitor.active_local_submission();
  if (local != nullptr) write_file(local->cancel_file(), "");
  Strings arrays;
  for (const auto& [array, submission] : monitor.active_arrays()) {
    write_file(submission->cancel_file(), "");
    arrays.push_back(array);
  }
  if (!monitor.queue_error().empty())
    throw Failure("cannot cancel the Slurm jobs: {}", monitor.queue_error());
  if (!arrays.empty()) slurm::cancel(history, arrays);
  if (arrays.empty() && local == nullptr) return false;

  // A job that is still ending counts as running, so a submission straight after would pass it over.
  const auto all_ended = [&] {
    Monitor now(history);
    return now.active_local_submission() == nullptr && now.active_arrays().empty();
  };
  if (!poll(all_ended, 90)) notify("some runs are still ending; 'kshot status' shows them");
  return true;
}

}  // namespace kshot
