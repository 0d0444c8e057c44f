#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

namespace kshot {

/// One point of a sweep. Points that differ only in evaluation share a run.
struct SweepPoint {
  std::string variant;
  /// The value of each axis key that the run reads, but the seed; and of "dataset", if the sweep has several.
  nlohmann::json axes = nlohmann::json::object();
  int64_t seed = 0;
  /// Folders, from the sweep's own: the run's, and those of the phases before its last, in order.
  std::string run;
  std::vector<std::string> earlier_phases;
  /// RunInputs::evaluation_identity().
  std::string evaluation;
};

/// sweep.json: what the sweep was last asked to do.
struct SweepIndex {
  /// The keys of each axis. Linked keys share one.
  std::vector<std::vector<std::string>> axes;
  std::vector<std::string> select;
  std::string reference;
  std::vector<SweepPoint> points;
};

bool is_sweep_folder(const std::filesystem::path& folder);
SweepIndex read_sweep_index(const std::filesystem::path& folder);
void write_sweep_index(const std::filesystem::path& folder, const SweepIndex& index);

/// A setting's value as one would type it on the command line: 2, not 2.0, and strings without quotes.
std::string plain_text(const nlohmann::json& value);

/// As in "no-words head.alpha=2 seed=1".
std::string describe(const SweepPoint& point);

}  // namespace kshot
