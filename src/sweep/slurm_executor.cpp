#include <algorithm>
#include <random>

#include <fmt/ranges.h>

#include "kshot/core/error.hpp"
#include "kshot/core/files.hpp"
#include "kshot/core/progress.hpp"
#include "kshot/sweep/executor.hpp"
#include "kshot/sweep/job_script.hpp"
#include "kshot/sweep/shell.hpp"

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

  /// The arrays that must end before one with this many jobs starts.
  Strings wait_list(size_t jobs) const { return is_full(jobs) ? wave_ : earlier_; }

  void admit(size_t jobs, const std::string& array) {
    if (is_full(jobs)) {
      earlier_ = std::exchange(wave_, {});
      used_ = 0;
    }
    used_ += std::min(jobs, limit_);
    wave_.push_back(array);
  }

 private:
  bool is_full(size_t jobs) const { return limit_ > 0 && used_ + std::min(jobs, limit_) > limit_; }

  size_t limit_;
  size_t used_;
  Strings wave_;
  Strings earlier_;
};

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

    Throttle throttle(jobs_at_once(), arrays_);
    for (const auto& [after, tasks] : by_prerequisite(work.tasks))
      submit_group(tasks, throttle, work.tasks.size());
    if (work.collect && (!work.tasks.empty() || !is_queued(work.collect->id))) submit_collect(*work.collect);
  }

 private:
  const Site& site() const { return options_->site; }
  size_t jobs_at_once() const { return site().max_running / site().runs_per_gpu; }
  bool is_queued(const std::string& id) {
    return monitor_->status(id, [] { return false; }).is_active();
  }

  /// Tasks that wait for nothing come first, under the empty name.
  static std::map<std::string, std::vector<JobTask>> by_prerequisite(const std::vector<JobTask>& tasks) {
    std::map<std::string, std::vector<JobTask>> groups;
    for (const JobTask& task : tasks) groups[task.after].push_back(task);
    return groups;
  }

  Strings scheduling(size_t jobs, const std::string& after, const Strings& wait_list) {
    Strings options{fmt::format("--array=0-{}", jobs - 1)};
    if (jobs_at_once() > 0) options.front() += fmt::format("%{}", jobs_at_once());
    Strings conditions;
    if (!after.empty()) {
      const std::string job =
          jobs_.contains(after) ? jobs_[after] : monitor_->status(after, [] { return false; }).job;
      if (job.empty()) throw Failure("{} is running outside Slurm; submit again when it has ended", after);
      conditions.push_back("afterok:" + job);
    }
    if (!wait_list.empty()) conditions.push_back(fmt::format("afterany:{}", fmt::join(wait_list, ":")));
    if (!conditions.empty()) {
      options.insert(options.end(), {fmt::format("--dependency={}", fmt::join(conditions, ",")),
                                     "--kill-on-invalid-dep=yes"});
    }
    return options;
  }

  slurm::SbatchReply submit_array(const Site& where, std::span<const JobTask> tasks, const Strings& place) {
    Submission& submission = history_->add(tasks);
    submission.on_slurm = true;
    submission.owner = job_name(history_->folder());
    submission.tasks_per_job = where.runs_per_gpu;
    const JobScript script =
        make_job_script(where, submission, tasks, place, history_->frozen_program(),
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

  void submit_group(std::span<const JobTask> tasks, Throttle& throttle, size_t total) {
    const size_t per_job = site().runs_per_gpu;
    while (!tasks.empty()) {
      const size_t jobs = std::min(array_size_, (tasks.size() + per_job - 1) / per_job);
      const auto chunk = tasks.first(std::min(tasks.size(), jobs * per_job));
      const auto answer =
          submit_array(site(), chunk, scheduling(jobs, chunk.front().after, throttle.wait_list(jobs)));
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
      throttle.admit(jobs, answer.array);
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
    const auto answer = submit_array(site_for_collecting(site()), {&task, 1}, scheduling(1, "", arrays_));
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

  int ranks() const override { return options_.site.ranks(); }

  void adapt(Settings& settings) const override {
    if (options_.site.gpus_per_node == 0) return;
    if (std::get<std::string>(settings.get("device")) == "cpu") {
      throw InputError("device is cpu, but the site asks for GPUs");
    }
    settings.set("device", std::string("cuda"));
  }

  void check_ready() override {
    if (options_.site.gpus_per_node > 0 && !options_.built_with_cuda) {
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
