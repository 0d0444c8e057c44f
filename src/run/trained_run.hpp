#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kshot/model/model.hpp"
#include "run/checkpoint.hpp"
#include "runtime/runtime.hpp"
#include "store/pack.hpp"
#include "store/run_folder.hpp"

namespace kshot {

/// The latest record in a run's folder, if training has got as far as a checkpoint.
std::optional<RunRecord> stored_record(const RunFolder& folder);

/// "head.alpha was 2, and is 5" for each key up to `stage` that differs from the record. `settings` are
/// effective.
std::vector<std::string> changed_settings(const RunRecord& record, const Settings& settings, Stage stage);

/// A run whose training has finished.
struct TrainedRun {
  RunFolder folder;
  RunRecord record;
  Settings settings;

  /// `overrides` may change only eval and runtime keys, and data.split.
  static TrainedRun open(const std::filesystem::path& folder, const std::vector<std::string>& overrides);

  /// The pack in `other`, or if that is empty the one that the run trained on, with the run's versions
  /// selected.
  Pack pack(const std::string& other = "") const;
  /// The best checkpoint, on every rank. It puts the runtime into the run's precision.
  std::unique_ptr<Model> load_model(Runtime& runtime) const;
};

}  // namespace kshot
