#include "train/loop.hpp"

#include <algorithm>
#include <optional>

#include <ATen/ATen.h>

#include "comm/stop_signal.hpp"
#include "core/progress.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

const Key<int64_t> log_every_key{
    "train.log_every", 100, Stage::runtime, "steps between lines of metrics.jsonl", {.min = 1}};
const Key<double> checkpoint_seconds_key{"train.checkpoint_seconds",
                                         600,
                                         Stage::runtime,
                                         "also checkpoint this often, since preemption may give no warning",
                                         {.min = 0}};

constexpr double statistics_momentum = 0.1;

class Loop {
 public:
  Loop(const Objective& objective, const Parameters& parameters, const Runtime& runtime,
       const Settings& settings, const Phase& phase, Checkpointer& checkpointer)
      : objective_(objective),
        parameters_(parameters),
        runtime_(runtime),
        checkpointer_(checkpointer),
        record_(checkpointer.record()),
        optimizer_(parameters, optimizer_settings(settings, phase.kind)),
        activity_(phase.kind == Phase::Kind::classification ? "pre-training" : "training"),
        log_every_(settings[log_every_key]),
        checkpoint_seconds_(settings[checkpoint_seconds_key]),
        earlier_seconds_(record_.seconds),
        window_(at::zeros({Parameters::total_count + 1}, runtime.device())) {}

  void run() {
    checkpointer_.restore(parameters_.named(), state());
    std::optional<Progress> progress;
    if (runtime_.world().is_root()) {
      if (record_.finished()) {
        notify(fmt::format("{} is done", activity_));
      } else if (record_.step > 0) {
        notify(fmt::format("resuming {} from step {}", activity_, record_.step));
      }
      progress.emplace(activity_, record_.steps, "steps", record_.step);
    }
    while (!record_.finished()) {
      step();
      if (progress) progress->advance();
      after_step();
    }
  }

  void fit() {
    if (record_.finished()) {
      if (runtime_.world().is_root()) notify(fmt::format("{} is done", activity_));
      return;
    }
    // Release 0.2.0 took steps even with nothing to train, so a stored run may have a checkpoint among them.
    checkpointer_.restore(parameters_.named(), {});
    record_.origin.validation.clear();
    record_.step = record_.steps;
    validate();
    record_.seconds = seconds();
    checkpointer_.save_only_best(parameters_.named());
  }

 private:
  NamedTensors state() const {
    NamedTensors tensors = optimizer_.state();
    tensors.emplace("log.window", window_);
    return tensors;
  }

  double seconds() const { return earlier_seconds_ + since_start_.seconds(); }
  double fraction_done() const {
    return static_cast<double>(record_.step) / static_cast<double>(record_.steps);
  }

  void step() {
    const auto reduce_and_update = [&] {
      runtime_.sum(parameters_.message());
      optimizer_.update(fraction_done());
    };
    parameters_.message().zero_();
    objective_.accumulate(record_.step, [&] {
      reduce_and_update();
      parameters_.message().zero_();
    });
    reduce_and_update();
    parameters_.update_statistics(statistics_momentum);
    window_.add_(at::constant_pad_nd(parameters_.totals(), {0, 1}, 1));
    ++record_.step;
  }

  void after_step() {
    const World& world = runtime_.world();
    const bool validates = record_.step % objective_.interval() == 0 || record_.finished();
    if (record_.step % log_every_ == 0 || record_.finished()) log_window();
    if (validates) validate();
    if (!world.any(validates || stop_requested() || since_saved_.seconds() >= checkpoint_seconds_)) return;

    // A stop that comes while saving waits for the next step.
    const bool stops = world.any(stop_requested());
    check_finite(parameters_.values(Role::decayed, Role::statistic));
    record_.seconds = seconds();
    checkpointer_.save(parameters_.named(), parameters_.named(Role::fixed, "backbone."), state());
    since_saved_ = {};
    world.on_root([&] {
      if (stops && !record_.finished())
        throw Stopped("stopped at step {}; run the same command to carry on", record_.step);
    });
  }

  void check_finite(const at::Tensor& values) const {
    runtime_.world().on_root([&] {
      if (values.sum().isfinite().item<bool>()) return;
      throw Failure(
          "{} diverged by step {}: the loss or the weights are not finite. Try a lower learning rate",
          activity_, record_.step);
    });
  }

  void log_window() {
    const at::Tensor sums = window_.to(at::kCPU, at::kDouble);
    window_.zero_();
    check_finite(sums);
    const auto mean = [&](int64_t total) { return (sums[total] / sums[-1]).item<double>(); };
    nlohmann::json line{
        {"step", record_.step}, {"loss", mean(0)}, {"train_accuracy", mean(1)}, {"seconds", seconds()}};
    for (int64_t total = 2; const auto& name : objective_.figure_names()) line[name] = mean(total++);
    checkpointer_.log(line);
  }

  void validate() {
    const std::vector<Score> scores = objective_.validate();
    Result& origin = record_.origin;
    if (scores.empty()) {
      if (record_.finished()) origin.best_step = record_.step;
      return;
    }
    checkpointer_.log({{"step", record_.step}, {"validation", scores}, {"accuracy", mean_accuracy(scores)}});
    if (runtime_.world().is_root()) {
      notify(fmt::format("step {}: validation accuracy {:.2f}", record_.step, mean_accuracy(scores)));
    }
    if (origin.validation.empty() || mean_accuracy(scores) > mean_accuracy(origin.validation)) {
      origin.validation = scores;
      origin.best_step = record_.step;
    }
  }

  const Objective& objective_;
  const Parameters& parameters_;
  const Runtime& runtime_;
  Checkpointer& checkpointer_;
  RunRecord& record_;
  Optimizer optimizer_;
  std::string activity_;
  int64_t log_every_;
  double checkpoint_seconds_;
  double earlier_seconds_;
  /// The totals summed over the steps since the last line of the log, and then the count of those steps.
  at::Tensor window_;
  Stopwatch since_start_;
  Stopwatch since_saved_;
};

}  // namespace

void train_phase(const Objective& objective, const Parameters& parameters, const Runtime& runtime,
                 const Settings& settings, const Phase& phase, Checkpointer& checkpointer) {
  Loop loop(objective, parameters, runtime, settings, phase, checkpointer);
  objective.has_gradients() ? loop.run() : loop.fit();
  checkpointer.finish();
}

}  // namespace kshot
