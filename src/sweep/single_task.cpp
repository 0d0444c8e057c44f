#include "core/files.hpp"
#include "core/progress.hpp"
#include "kshot/core/error.hpp"
#include "store/claim.hpp"
#include "sweep/executor.hpp"

namespace kshot {
namespace {

/// A single task has no results that we know of, so its exit status says whether it is done.
TaskStatus single_task_status(const std::string& id, const JobHistory& history, Monitor& monitor) {
  const auto attempt = history.latest(id);
  return monitor.status(id, [&] {
    const fs::path file = attempt ? attempt->submission->exit_file(attempt->slot) : fs::path();
    return fs::exists(file) && read_file(file) == "0\n";
  });
}

}  // namespace

void submit_task(SlurmOptions options, const JobTask& task, const fs::path& folder, bool wait) {
  // There are no other runs to share the job with.
  options.site.gpus_per_run = 0;
  options.site.runs_per_gpu = 1;
  const auto executor = make_slurm_executor(std::move(options));
  executor->check_ready();
  {
    const Claim claim(folder);
    JobHistory history(folder);
    Monitor monitor(history);
    if (const TaskStatus status = single_task_status(task.id, history, monitor); status.is_active()) {
      notify(fmt::format("{} is {} already, as job {}", task.label, name_of(status.state), status.job));
    } else {
      executor->run({.tasks = {task}}, history, monitor);
      notify(fmt::format("its log will be {}", history.submissions().back().log(0).string()));
    }
  }
  if (!wait) return;
  wait_for_jobs(folder);
  const JobHistory history(folder);
  Monitor monitor(history);
  const TaskStatus status = single_task_status(task.id, history, monitor);
  if (status.state == TaskState::failed) throw Failure("{} failed: {}", task.label, status.cause);
  if (status.state != TaskState::done) throw Stopped("{} did not finish: {}", task.label, status.cause);
}

}  // namespace kshot
