#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "store/result.hpp"

namespace kshot {

/// The files of one run. Reading a damaged file, or one of a newer format, throws an InputError that names
/// it.
class RunFolder {
 public:
  explicit RunFolder(std::filesystem::path path) : path_(std::move(path)) {}

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path settings() const { return path_ / "settings.toml"; }
  std::filesystem::path last_checkpoint() const { return path_ / "last.safetensors"; }
  std::filesystem::path best_checkpoint() const { return path_ / "best.safetensors"; }
  /// A phase before the run's last has a best checkpoint only once it has ended. Until then it has this.
  std::filesystem::path best_so_far() const { return path_ / "best-so-far.safetensors"; }
  /// One object a line, each with "step". Training lines have "loss"; validation lines have "validation",
  /// a list of scores, and "accuracy", their mean.
  std::filesystem::path metrics() const { return path_ / "metrics.jsonl"; }

  std::filesystem::path result_file() const { return path_ / "result.json"; }
  std::filesystem::path evaluations() const { return path_ / "evaluations"; }
  std::filesystem::path evaluation_file(const std::string& identity) const {
    return evaluations() / (identity + ".json");
  }

  /// settings.toml starts with a comment that says what wrote it.
  void write_settings(std::string_view toml, std::string_view pack_hash) const;
  bool has_own_settings() const;
  void verify_settings() const;

  /// What the folder's checkpoints say of their run, without reading the weights. Nothing if none can be
  /// read.
  std::optional<Result> origin() const;

  /// result.json: the evaluation under the run's own settings. It is written last, so it marks a finished
  /// run.
  std::optional<Result> result() const;
  void write_result(const Result& result) const;

  /// Every evaluation, that one included, is kept in evaluations/ under its identity.
  std::optional<Result> evaluation(const std::string& identity) const;
  /// The name under which the evaluation with this identity is stored, or would be. An earlier release may
  /// have given it another.
  std::string evaluation_name(const std::string& identity) const;
  /// Those behind result.results[score].
  std::vector<int32_t> episode_counts(const Result& result, size_t score) const;
  void write_evaluation(const Result& result, const EpisodeCounts& counts) const;

 private:
  std::filesystem::path path_;
};

}  // namespace kshot
