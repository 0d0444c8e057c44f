#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <list>
#include <set>
#include <sstream>
#include <thread>

#include <fmt/ranges.h>
#include <unistd.h>

#include "kshot/core/error.hpp"
#include "kshot/core/files.hpp"
#include "kshot/core/parallel.hpp"
#include "kshot/core/progress.hpp"
#include "kshot/store/claim.hpp"
#include "kshot/sweep/executor.hpp"
#include "kshot/sweep/shell.hpp"
#include "kshot/sweep/task_log.hpp"

namespace kshot {
namespace {

constexpr std::string_view gpu_variable = "CUDA_VISIBLE_DEVICES";

/// How the machine is shared: `seats` tasks run at once, and seat N takes the Nth group of GPUs, in turn.
struct Seating {
  int seats = 1;
  int threads = 1;
  Strings gpu_groups;
};

/// Each group is a value for CUDA_VISIBLE_DEVICES, with one GPU for each rank where there are enough.
Strings group_gpus(int gpus, int ranks) {
  const char* visible = std::getenv(std::string(gpu_variable).c_str());
  std::istringstream given(visible != nullptr ? visible : "");
  Strings names(gpus);
  for (int gpu = 0; gpu < gpus; ++gpu) {
    if (!std::getline(given, names[gpu], ',')) names[gpu] = std::to_string(gpu);
  }
  Strings groups;
  const int size = std::min(gpus, ranks);
  for (int first = 0; size > 0 && first + size <= gpus; first += size) {
    groups.push_back(fmt::format("{}", fmt::join(std::span(names).subspan(first, size), ",")));
  }
  return groups;
}

Seating arrange(const LocalOptions& options, const std::vector<JobTask>& tasks) {
  constexpr int64_t memory_per_rank = int64_t{4} << 30U;
  const int64_t memory = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  int threads = 1;
  for (const JobTask& task : tasks) threads = std::max(threads, task.threads.value_or(0));

  Seating seating;
  if (!std::ranges::all_of(tasks, &JobTask::wants_cpu))
    seating.gpu_groups = group_gpus(options.gpus, options.ranks);
  int64_t room = std::min<int64_t>(available_cores() / threads, memory / memory_per_rank) / options.ranks;
  if (!seating.gpu_groups.empty()) room = std::ssize(seating.gpu_groups);
  if (options.jobs > 0) room = options.jobs;
  seating.seats = static_cast<int>(std::max<int64_t>(1, std::min(room, std::ssize(tasks))));
  seating.threads = std::max(1, available_cores() / seating.seats / options.ranks);
  return seating;
}

Strings command_of(const JobTask& task, const fs::path& program, const LocalOptions& options, int threads) {
  Strings words = task.arguments;
  if (task.threads == 0) words.push_back(fmt::format("threads={}", threads));
  if (options.ranks > 1) return options.mpirun_command(options.ranks, program, words);
  words.insert(words.begin(), program);
  return words;
}

Strings environment_at(const Seating& seating, size_t seat) {
  const bool on_gpus = !seating.gpu_groups.empty();
  Strings environment = environment_without([&](std::string_view entry) {
    return entry.starts_with("KSHOT_TERMINAL=") || (on_gpus && entry.starts_with(gpu_variable));
  });
  if (on_gpus) {
    environment.push_back(
        fmt::format("{}={}", gpu_variable, seating.gpu_groups[seat % seating.gpu_groups.size()]));
  }
  return environment;
}

/// Runs the tasks of one submission, a seat at a time, and carries on past failures.
class LocalPass {
 public:
  LocalPass(const LocalOptions& options, const std::vector<JobTask>& tasks, const Submission& submission,
            fs::path program)
      : options_(&options),
        tasks_(&tasks),
        submission_(&submission),
        program_(std::move(program)),
        seating_(arrange(options, tasks)),
        seats_(seating_.seats),
        progress_("sweep", std::ssize(tasks), "runs") {
    for (size_t slot = 0; slot < tasks.size(); ++slot) waiting_.push_back(slot);
  }

  bool run() {
    notify(
        fmt::format("running {} at a time, with logs in {}", seating_.seats, submission_->folder.string()));
    while (advance()) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return succeeded_.size() == tasks_->size();
  }

 private:
  struct Child {
    pid_t process = 0;
    size_t slot = 0;
    Stopwatch age;
  };

  /// False once nothing runs and nothing can start.
  bool advance() {
    if (!stopping_ && (options_->stop_requested() || fs::exists(submission_->cancel_file()))) stop();
    for (auto& child : seats_) {
      const auto status = child ? exit_status(child->process) : std::nullopt;
      if (!child || !status) continue;
      finish(*child, *status);
      child.reset();
    }
    for (size_t seat = 0; seat < seats_.size(); ++seat) {
      if (!seats_[seat]) seats_[seat] = start_next(seat);
    }
    return std::ranges::any_of(seats_, [](const auto& child) { return child.has_value(); });
  }

  void stop() {
    stopping_ = true;
    waiting_.clear();
    notify("stopping: the runs are saving their work");
    for (const auto& child : seats_) {
      if (child) ::kill(child->process, SIGUSR1);
    }
  }

  std::optional<Child> start_next(size_t seat) {
    const auto ready = std::ranges::find_if(waiting_, [&](size_t slot) {
      return (*tasks_)[slot].after.empty() || succeeded_.contains((*tasks_)[slot].after);
    });
    if (ready == waiting_.end()) return std::nullopt;
    const size_t slot = *ready;
    waiting_.erase(ready);
    const Strings command = command_of((*tasks_)[slot], program_, *options_, seating_.threads);
    return Child{start_process(command, environment_at(seating_, seat), submission_->log(slot)), slot};
  }

  void finish(const Child& child, int status) {
    const JobTask& task = (*tasks_)[child.slot];
    constexpr int resumable = static_cast<int>(ExitCode::resumable);
    // The request to stop kills a run that has not yet set up its handler.
    if (stopping_ && status == 128 + SIGUSR1) status = resumable;
    write_file(submission_->exit_file(child.slot), fmt::format("{}\n", status));
    if (status == 0) {
      succeeded_.insert(task.id);
      notify(fmt::format("done in {:.1f} s: {}", child.age.seconds(), task.label));
    } else if (status != resumable) {
      notify(fmt::format("failed: {}: {}", task.label, cause_of_exit(submission_->log(child.slot), status)));
    }
    progress_.advance();
  }

  const LocalOptions* options_;
  const std::vector<JobTask>* tasks_;
  const Submission* submission_;
  fs::path program_;
  Seating seating_;
  std::vector<std::optional<Child>> seats_;
  std::list<size_t> waiting_;
  std::set<std::string> succeeded_;
  bool stopping_ = false;
  Progress progress_;
};

class LocalExecutor final : public Executor {
 public:
  explicit LocalExecutor(LocalOptions options) : options_(std::move(options)) {}

  int ranks() const override { return options_.ranks; }

  void adapt(Settings& settings) const override {
    if (options_.gpus == 0 && std::get<std::string>(settings.get("device")) == "cuda") {
      throw InputError("device is cuda, but this kshot sees no GPU");
    }
  }

  void preview(const Work& work, JobHistory& history, Monitor& /*monitor*/) override {
    const int threads = arrange(options_, work.tasks).threads;
    for (const JobTask& task : work.tasks) {
      fmt::print("{}\n", shell_quoted(command_of(task, history.frozen_program(), options_, threads)));
    }
  }

  bool run(const Work& work, JobHistory& history, Monitor& /*monitor*/) override {
    if (work.tasks.empty()) return true;
    history.freeze_program();
    options_.catch_stop_signals();
    Submission& submission = history.add(work.tasks);
    submission.owner = Claim::owner(history.folder()).value_or("");
    submission.save();
    return LocalPass(options_, work.tasks, submission, history.frozen_program()).run();
  }

 private:
  LocalOptions options_;
};

}  // namespace

std::unique_ptr<Executor> make_local_executor(LocalOptions options) {
  return std::make_unique<LocalExecutor>(std::move(options));
}

}  // namespace kshot
