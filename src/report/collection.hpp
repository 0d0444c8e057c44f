#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "store/result.hpp"
#include "store/sweep_index.hpp"

namespace kshot {

/// What a sweep's executors know of one run.
struct RunHistory {
  std::string state;
  std::string cause;
  std::string log;
};

/// By SweepPoint::run.
using ReadHistories =
    std::function<std::map<std::string, RunHistory>(const std::filesystem::path& sweep, const SweepIndex&)>;

/// An evaluation that was asked for, whether or not it exists.
struct CollectedResult {
  SweepPoint point;
  std::filesystem::path run;
  RunHistory history;
  std::optional<Result> result;
  bool is_damaged = false;
  /// Empty for a run that was named alone.
  std::filesystem::path sweep;
  /// The variant that it is compared with: its own sweep's reference, or else the first sweep's that has one.
  std::string reference;
};

/// All that was read from the folders given to `collect`.
struct Collection {
  std::vector<CollectedResult> entries;
  std::vector<std::vector<std::string>> axes;
  std::vector<std::string> select;
  std::string reference;

  /// Throws an InputError if there is no such variant.
  void set_reference(const std::string& variant);
};

/// Reads each folder: a sweep, a run, or a folder of those. A damaged result counts as missing.
Collection collect_results(const std::vector<std::string>& folders, const ReadHistories& read_histories);

}  // namespace kshot
