#include <algorithm>
#include <random>
#include <set>

#include <fmt/ranges.h>

#include "core/files.hpp"
#include "core/progress.hpp"
#include "kshot/core/error.hpp"
#include "sweep/executor.hpp"
#include "sweep/job_script.hpp"
#include "sweep/shell.hpp"

namespace kshot {
namespace {

/// Slurm's default, which also keeps a script under its limit on size.
constexpr size_t usual_array_size = 1000;

/// Unique, since jobs are found by name.
std::string job_name(const fs::path& folder) {
  std::string name = folder.filename().string().substr(0, 20);
  std::erase_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-'; });
  return fmt::format("kshot-{}-{:08x}", name, std::random_device()());
}

/// The task that collects needs one core, briefly. A site without `mem` may have an option that excludes
/// ours.
Site site_for_collecting(const Site& site) {
  constexpr int64_t longest = 600;
  Site small{.partition = site.partition,
             .account = site.account,
             .time = site.time_limit_seconds() > longest ? std::to_string(longest / 60) : site.time,
             .mem = site.mem.empty() ? "" : "2G",
             .ranks_per_node = 1,
             .warning_seconds = 1,
             .setup = site.setup,
             .sbatch = site.sbatch};
  small.sbatch.insert(small.sbatch.end(), site.collect_sbatch.begin(), site.collect_sbatch.end());
  return small;
}

/// Slurm throttles each array alone. Arrays share max_running while they fit, and then wait for those before.
class Throttle {
 public:
  Throttle(size_t limit, Strings active)
      : limit_(limit), used_(active.empty() ? 0 : limit), wave_(std::move(active)) {}

  /// The arrays that must end before one with this many runs starts.
  Strings wait_list(size_t runs) const { return is_full(runs) ? wave_ : earlier_; }

  void admit(size_t runs, const std::string& array) {
    if (is_full(runs)) {
      earlier_ = std::exchange(wave_, {});
      used_ = 0;
    }
    used_ += std::min(runs, limit_);
    wave_.push_back(array);
  }

 private:
  bool is_full(size_t runs) const { return limit_ > 0 && used_ + std::min(runs, limit_) > limit_; }

  size_t limit_;
  size_t used_;
  Strings wave_;
  Strings earlier_;
};

/// The tasks that may share jobs, by their depth and their rank count. A task lies deeper than the
/// task that it waits for, and the tasks that none waits for lie deepest.
std::map<std::pair<int, int>, std::vector<JobTask>> by_kind(const std::vector<JobTask>& tasks, int offered) {
  std::set<std::string> awaited;
  for (const JobTask& task : tasks) awaited.insert(task.after);
  std::map<std::string, int> depths;
  std::map<std::pair<int, int>, std::vector<JobTask>> kinds;
  for (const JobTask& task : tasks) {
    const int depth = awaited.contains(task.id) ? depths[task.after] + 1 : std::numeric_limits<int>::max();
    depths[task.id] = depth;
    kinds[{depth, task.ranks(offered)}].push_back(task);
  }
  return kinds;
}

/// One pass over a piece of work, which either submits its arrays or prints them.
class Submitter {
 public:
  Submitter(const SlurmOptions& options, size_t array_size, JobHistory& history, Monitor& monitor,
            bool only_print)
      : options_(&options),
        array_size_(array_size),
        history_(&history),
        monitor_(&monitor),
        only_print_(only_print) {}

  void submit(const Work& work) {
    for (const auto& [array, submission] : monitor_->active_arrays()) {
      if (!work.collect || submission->ids.front() != work.collect->id) arrays_.push_back(array);
    }
    if (!monitor_->queue_error().empty()) throw Failure("nothing was submitted: {}", monitor_->queue_error());
    if (!only_print_) history_->freeze_program();

    Throttle throttle(site().max_running, arrays_);
    for (auto& [kind, tasks] : by_kind(work.tasks, site().ranks_per_run()))
      submit_kind(JobLayout(site(), kind.second), std::move(tasks), throttle, work.tasks.size());
    if (work.collect && (!work.tasks.empty() || !is_queued(work.collect->id))) submit_collect(*work.collect);
  }

 private:
  const Site& site() const { return options_->site; }
  bool is_queued(const std::string& id) {
    return monitor_->status(id, [] { return false; }).is_active();
  }

  /// The job that must end before the task starts, if any.
  std::string awaited_job(const JobTask& task) {
    if (task.after.empty()) return "";
    if (jobs_.contains(task.after)) return jobs_[task.after];
    const TaskStatus status = monitor_->status(task.after, [&] { return fs::exists(task.needs); });
    if (status.job.empty() && status.state != TaskState::done)
      throw Failure("{} is running outside Slurm; submit again when it has ended", task.after);
    return status.job;
  }

  std::set<std::string> awaited_jobs(std::span<const JobTask> tasks) {
    std::set<std::string> jobs;
    for (const JobTask& task : tasks) jobs.insert(awaited_job(task));
    jobs.erase("");
    return jobs;
  }

  /// How many of the first jobs wait for the same others, and so can be one array.
  size_t alike_jobs(std::span<const JobTask> tasks, size_t per_job) {
    const auto awaited_by = [&](size_t job) {
      return awaited_jobs(tasks.subspan(job * per_job, std::min(per_job, tasks.size() - job * per_job)));
    };
    size_t jobs = 1;
    while (jobs < array_size_ && jobs * per_job < tasks.size() && awaited_by(jobs) == awaited_by(0)) ++jobs;
    return jobs;
  }

  /// A job fails if any of its runs does, so the dependency is afterany, and each run checks what it needs.
  Strings scheduling(size_t jobs, int per_job, const std::set<std::string>& awaited) const {
    Strings options{fmt::format("--array=0-{}", jobs - 1)};
    if (site().max_running > 0)
      options.front() += fmt::format("%{}", std::max(1, site().max_running / per_job));
    if (!awaited.empty()) options.push_back(fmt::format("--dependency=afterany:{}", fmt::join(awaited, ":")));
    return options;
  }

  slurm::SbatchReply submit_array(const Site& where, const JobLayout& layout, std::span<const JobTask> tasks,
                                  const Strings& place) {
    Submission& submission = history_->add(tasks);
    submission.on_slurm = true;
    submission.owner = job_name(history_->folder());
    submission.tasks_per_job = layout.runs;
    const JobScript script =
        make_job_script(where, layout, submission, tasks, place, history_->frozen_program(),
                        where.launcher == "mpirun" ? options_->find_mpirun() : fs::path());
    if (only_print_) {
      fmt::print("\n# {}\n{}", shell_quoted({submission.folder / "job.sh"}), script.text);
      return {.array = "ARRAY" + submission.folder.filename().string()};
    }
    submission.save();
    write_file(submission.folder / "job.sh", script.text);
    auto answer = slurm::submit(script.options, submission.folder / "job.sh");
    if (answer.hit_job_limit()) {
      history_->withdraw_last();
    } else if (answer.array.empty()) {
      write_file(submission.refusal_file(), answer.refusal);
    } else if (!answer.cluster.empty()) {
      submission.cluster = answer.cluster;
      submission.save();
    }
    return answer;
  }

  void submit_kind(const JobLayout& layout, std::vector<JobTask> all, Throttle& throttle, size_t total) {
    std::ranges::stable_sort(all, {}, [&](const JobTask& task) { return awaited_job(task); });
    const size_t per_job = layout.runs;
    for (std::span<const JobTask> tasks = all; !tasks.empty();) {
      const size_t jobs = alike_jobs(tasks, per_job);
      const auto chunk = tasks.first(std::min(tasks.size(), jobs * per_job));
      std::set<std::string> awaited = awaited_jobs(chunk);
      for (const std::string& array : throttle.wait_list(chunk.size())) awaited.insert(array);
      const auto answer = submit_array(site(), layout, chunk, scheduling(jobs, layout.runs, awaited));
      // An array counts whole against a limit on queued jobs, so a smaller one may still fit.
      if (answer.hit_job_limit() && jobs > 1) {
        array_size_ = jobs / 2;
        continue;
      }
      if (answer.array.empty()) throw_refusal(answer, total);
      for (size_t slot = 0; slot < chunk.size(); ++slot)
        jobs_[chunk[slot].id] = slurm::Job{answer.array, slot / per_job}.id();
      if (!only_print_)
        notify(fmt::format("submitted array {} with {} of {} runs", answer.array, chunk.size(), total));
      throttle.admit(chunk.size(), answer.array);
      arrays_.push_back(answer.array);
      tasks = tasks.subspan(chunk.size());
    }
  }

  [[noreturn]] void throw_refusal(const slurm::SbatchReply& answer, size_t total) const {
    if (jobs_.empty() && !answer.hit_job_limit()) throw InputError("{}", answer.refusal);
    throw Stopped("Slurm took {} of {} runs, and then {}", jobs_.size(), total, answer.refusal);
  }

  void submit_collect(const JobTask& task) {
    if (arrays_.empty()) return;
    const Site small = site_for_collecting(site());
    const auto answer = submit_array(small, JobLayout(small, 1), {&task, 1},
                                     scheduling(1, 1, {arrays_.begin(), arrays_.end()}));
    if (!answer.array.empty()) return;
    notify(fmt::format(
        "the runs are queued, but the job that collects is not, so run 'kshot collect' when they end. {}",
        answer.refusal));
  }

  const SlurmOptions* options_;
  size_t array_size_;
  JobHistory* history_;
  Monitor* monitor_;
  bool only_print_;
  /// Every array that is queued or running, and the job of each task submitted in this pass.
  Strings arrays_;
  std::map<std::string, std::string> jobs_;
};

class SlurmExecutor final : public Executor {
 public:
  explicit SlurmExecutor(SlurmOptions options)
      : options_(std::move(options)),
        array_size_(options_.site.max_array_size > 0 ? options_.site.max_array_size : usual_array_size) {}

  int ranks_per_task() const override { return options_.site.ranks_per_run(); }

  void adapt(Settings& settings) const override {
    if (!options_.computes_on_gpus()) return;
    if (std::get<std::string>(settings.get("device")) == "cpu") {
      throw InputError("device is cpu, but the site asks for GPUs");
    }
    settings.set("device", std::string("cuda"));
  }

  void check_ready() override {
    if (options_.computes_on_gpus() && !options_.built_with_cuda) {
      throw InputError(
          "the site asks for GPUs, but this kshot was built without CUDA; run launch/kshot with "
          "KSHOT_CUDA=1");
    }
    array_size_ = std::min(array_size_, slurm::largest_array());
  }

  void preview(const Work& work, JobHistory& history, Monitor& monitor) override {
    Submitter(options_, array_size_, history, monitor, true).submit(work);
  }

  bool run(const Work& work, JobHistory& history, Monitor& monitor) override {
    Submitter(options_, array_size_, history, monitor, false).submit(work);
    return true;
  }

 private:
  SlurmOptions options_;
  size_t array_size_;
};

}  // namespace

std::unique_ptr<Executor> make_slurm_executor(SlurmOptions options) {
  return std::make_unique<SlurmExecutor>(std::move(options));
}

}  // namespace kshot
