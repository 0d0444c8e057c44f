#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "report/collection.hpp"
#include "stats/interval.hpp"

namespace kshot {

/// One seed's score.
struct Sample {
  const CollectedResult* entry = nullptr;
  const Result* result = nullptr;
  size_t score_index = 0;

  int64_t seed() const { return entry->point.seed; }
  const Score& score() const { return result->results[score_index]; }
  /// The right answers in each episode. Throws a DamagedFile if they can't be read.
  std::vector<int32_t> counts() const;
};

/// The runs that differ only in their seed, on one set of episodes. Figures are in percent.
struct Row {
  std::string variant;
  /// All that its runs share: their settings, their precision, and hashes of their data and files.
  std::shared_ptr<const nlohmann::json> shared;
  /// Where it stands in a sweep. If several sweeps have it, one with `select` keys is preferred.
  const CollectedResult* origin = nullptr;
  std::set<std::filesystem::path> sweeps;
  /// The variants that it is compared with: one for each of its sweeps.
  std::set<std::string> references;
  /// The part of `shared` that tells it from the variant's other rows.
  nlohmann::json labels = nlohmann::json::object();
  /// In order of seed, each seed once.
  std::vector<Sample> samples;

  /// Its seeds all gave the same model, as they do when nothing is trained, so they count as one.
  bool one_model = false;

  /// Over seeds if they gave two or more models, else over episodes.
  Interval accuracy;
  /// The means over seeds of each run's own figures.
  double episodes_ci95 = 0;
  std::optional<DisjointScore> disjoint;
  std::optional<ImageInterval> over_images;
  std::optional<double> validation;
  /// Its half-width is over seeds, and 0 with one.
  std::optional<Interval> lambda;
  double lambda_spread = 0;

  std::set<std::string> builds;
  int missing_seeds = 0;
  bool selected = false;
  /// Selected while runs are missing from it or from the rows that it was chosen among.
  bool provisional = false;

  const Score& shape() const { return samples.front().score(); }
  const nlohmann::json& axes() const { return origin->point.axes; }
  bool has_seeds() const { return samples.size() > 1 && !one_model; }
  /// In any of its runs.
  bool gate_saturated() const;
  bool scores_seen_classes() const { return value("eval.allow_seen_classes") == true; }
  /// Empty for results of release 0.2.0 and earlier.
  const std::string& dataset() const { return samples.front().result->dataset; }
  bool outside_weights() const { return samples.front().result->outside_weights; }
  bool has_kept_copies() const {
    return samples.front().result->evaluated_preparation.contains("kept_copies");
  }
  /// Null if it has no such key.
  const nlohmann::json& value(const std::string& key) const;
};

/// A row minus a row of the reference variant, paired.
struct Difference {
  const Row* row = nullptr;
  const Row* reference = nullptr;
  /// Of the two variants' winners, rather than of rows with the same settings. Holm's correction treats the
  /// two kinds apart.
  bool of_winners = false;
  Interval points;
  int64_t pairs = 0;
  /// If false, the pairs are episodes. That compares two models and not two variants, so there is no p.
  bool over_seeds = false;
  double p = 1;
  double holm_p = 1;
  /// Why the episodes' counts could not be read.
  std::string damage;
};

/// It holds pointers into its Collection, which must outlive it. It can't be copied, since its differences
/// point to its rows.
struct Report {
  explicit Report(const Collection& source);
  Report(const Report&) = delete;
  Report& operator=(const Report&) = delete;

  const Collection* collection;
  std::vector<Row> rows;
  /// The keys in which rows differ.
  std::vector<std::string> columns;
  std::vector<Difference> differences;
  std::vector<const CollectedResult*> missing;
  std::vector<std::string> notes;
  /// What is wrong with each file that could not be read, and its remedy.
  std::set<std::string> damage;

  /// What the differences are from.
  std::set<std::string> references() const;
};

/// The steps that make a report, in order.
void pool_rows(Report& report);
void label_rows(Report& report);
void mark_winners(Report& report);
void compare_with_reference(Report& report);

/// Whether `axes` has a key that is chosen on validation.
bool has_selected_key(const Collection& collection, const nlohmann::json& axes);

/// A text key for a variant at these values of the axes.
std::string place_in_sweep(const std::string& variant, const nlohmann::json& axes);

/// The keys of `labels` that are not among `keys`.
nlohmann::json without(nlohmann::json labels, const std::vector<std::string>& keys);

inline const std::string train_shots_key = "episode.shots";
inline const std::string eval_shots_key = "eval.shots";

}  // namespace kshot
