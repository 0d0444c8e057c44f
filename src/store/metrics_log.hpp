#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "store/event_file.hpp"
#include "store/run_folder.hpp"

namespace kshot {

/// How far metrics.jsonl had got at a checkpoint. Release 0.1.0 kept no checksum.
struct MetricsMark {
  int64_t bytes = 0;
  std::string checksum;
};

/// Writes a run's metrics.jsonl, and the same figures for TensorBoard.
class MetricsLog {
 public:
  /// Takes both back to `mark`, at which the run had trained for `seconds`.
  MetricsLog(const RunFolder& folder, const MetricsMark& mark, double seconds);

  void add(const nlohmann::json& line);
  /// Flushes the lines to disk, so that a checkpoint can refer to them.
  MetricsMark mark() const;

 private:
  void add_event(const nlohmann::json& line);

  std::filesystem::path path_;
  std::string text_;
  EventFile events_;
  /// When the run would have started, had it never stopped.
  double start_time_;
  /// Validation lines have no time of their own.
  double latest_seconds_ = 0;
};

/// The lines of a finished run's metrics.jsonl, unless it is missing or damaged.
std::optional<std::vector<nlohmann::json>> read_metrics(const RunFolder& folder, const Result& result);

}  // namespace kshot
