#pragma once

#include <optional>

#include <nlohmann/json.hpp>

#include "kshot/core/settings.hpp"
#include "run/checkpoint.hpp"
#include "run/reruns.hpp"
#include "store/claim.hpp"
#include "store/metrics_log.hpp"
#include "store/run_folder.hpp"

namespace kshot {

/// Throws an InputError, with what differs, unless `stored` has the phase and identity of `wanted`.
void check_same_run(const RunFolder& folder, const RunRecord& stored, const Result& wanted,
                    const Settings& settings, bool reuse);

/// Keeps a phase's folder: its settings, metrics and checkpoints. Every rank calls each method; the root
/// writes.
class Checkpointer {
 public:
  /// Claims the folder, and takes up the run in it if there is one.
  Checkpointer(const World& world, RunFolder folder, const RunRecord& fresh, const Settings& settings,
               Reruns reruns);

  const RunFolder& folder() const { return folder_; }
  RunRecord& record() { return record_; }

  /// Copies the last checkpoint into `state`, and takes the folder back to that moment.
  void restore(const NamedTensors& weights, const NamedTensors& state);
  void log(const nlohmann::json& line);
  /// Writes the last checkpoint and, if this step is the record's best, the best one.
  /// The `frozen` ones among the weights stay out of the last checkpoint once the best one has them.
  void save(const NamedTensors& weights, const NamedTensors& frozen, const NamedTensors& state);
  /// For a phase that has nothing to resume from.
  void save_only_best(const NamedTensors& weights);
  /// Call when the phase has taken its last step.
  void finish() const;
  /// Runs `write` on the root, provided that the folder is still ours.
  void write(const std::function<void()>& write) const;

 private:
  void open(const Settings& settings, Reruns reruns);
  void mark_metrics();
  /// Where the best checkpoint is, at this point of the phase.
  std::filesystem::path best() const;

  const World& world_;
  RunFolder folder_;
  RunRecord record_;
  bool is_last_phase_;
  /// Only the root has these, and it has no log for a phase that was finished already.
  std::optional<Claim> claim_;
  std::optional<MetricsLog> metrics_;
};

}  // namespace kshot
