#include <algorithm>
#include <unordered_map>

#include "core/hash.hpp"
#include "core/parallel.hpp"
#include "formats/text.hpp"
#include "kshot/core/settings.hpp"
#include "report/report.hpp"
#include "store/run_folder.hpp"
#include "store/stored_format.hpp"

namespace kshot {
namespace {

using Shared = std::shared_ptr<const nlohmann::json>;

/// Everything but the seed that could change a score. Each shot count has a row of its own.
Shared shared_by_seeds(const Result& result, const SweepPoint& point) {
  // An axis may be no setting of the run: the dataset, or a key that a stored sweep varied to no effect.
  nlohmann::json shared = result.settings;
  shared.update(point.axes);
  for (const auto& [name, key] : Schema::all()) {
    if (key.stage == Stage::runtime) shared.erase(name);
  }
  shared.erase(seed_key.name());
  shared["precision"] = result.precision;
  constexpr size_t shown = 12;
  for (const auto& [part, hash] : result.pack_parts) shared["pack." + part] = hash.substr(0, shown);
  for (const auto& [key, hash] : result.files) shared[key + ".contents"] = hash.substr(0, shown);
  shared["pack.trained_on"] = result.trained_parts.empty()
                                  ? "the same"
                                  : digest(nlohmann::json(result.trained_parts).dump()).substr(0, shown);
  shared["pack.preparation"] =
      digest(result.trained_preparation.dump() + result.evaluated_preparation.dump()).substr(0, shown);
  return std::make_shared<const nlohmann::json>(std::move(shared));
}

std::string pool_of(const std::string& variant, const nlohmann::json& shared) {
  std::string text = variant;
  for (const auto& [key, value] : shared.get_ref<const nlohmann::json::object_t&>()) {
    // A file or a version of a part counts by its contents, whatever it was called.
    const auto spec = Schema::all().find(key);
    const bool is_name = shared.contains(key + ".contents") ||
                         (spec != Schema::all().end() && spec->second.rules.names_version);
    if (key != eval_shots_key && !is_name)
      text.append("\n").append(key).append("=").append(plain_text(value));
  }
  return digest(text);
}

const CollectedResult* origin_of(const Row& row, const Collection& collection) {
  const auto selects = [&](const Sample& sample) {
    return has_selected_key(collection, sample.entry->point.axes);
  };
  return std::ranges::max_element(row.samples, {}, selects)->entry;
}

/// Sweeps that overlap, or a run named beside its sweep, give one seed twice.
void keep_each_seed_once(Row& row, std::vector<std::string>& notes) {
  std::ranges::stable_sort(row.samples, {}, &Sample::seed);
  std::vector<Sample> kept;
  for (const Sample& sample : row.samples) {
    if (kept.empty() || kept.back().seed() != sample.seed()) {
      kept.push_back(sample);
    } else if (kept.back().score().accuracy != sample.score().accuracy) {
      notes.push_back(fmt::format("{} repeats {} with another accuracy, and is left out.",
                                  sample.entry->run.string(), kept.back().entry->run.string()));
    }
  }
  row.samples = std::move(kept);
}

/// Nothing, unless every seed has the figure.
template <class Figure>
std::optional<std::vector<double>> per_seed(const Row& row, Figure figure) {
  std::vector<double> values;
  for (const Sample& sample : row.samples) {
    const std::optional<double> value = figure(sample);
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

template <class Figure>
std::optional<double> mean_over_seeds(const Row& row, Figure figure) {
  const auto values = per_seed(row, figure);
  return values ? std::optional(mean_of(*values)) : std::nullopt;
}

const Score* validation_of_same_shape(const Sample& sample) {
  const auto& scores = sample.result->validation;
  const auto found = std::ranges::find_if(scores, [&](const Score& score) {
    return score.ways == sample.score().ways && score.shots == sample.score().shots;
  });
  return found == scores.end() ? nullptr : &*found;
}

std::optional<double> validation_accuracy(const Sample& sample) {
  if (const Score* same = validation_of_same_shape(sample)) return same->accuracy;
  const auto& scores = sample.result->validation;
  return scores.empty() ? std::nullopt : std::optional(mean_accuracy(scores));
}

/// Nothing if the seeds were scored on different episodes, as they may under different builds.
std::optional<DisjointScore> mean_disjoint(const Row& row) {
  DisjointScore mean;
  const auto seeds = static_cast<double>(row.samples.size());
  for (const Sample& sample : row.samples) {
    const auto& own = sample.score().disjoint;
    if (!own || (mean.episodes > 0 && mean.episodes != own->episodes)) return std::nullopt;
    mean = {own->episodes, mean.accuracy + own->accuracy / seeds, mean.ci95 + own->ci95 / seeds};
  }
  return mean;
}

/// Whether two runs have the same score in nine of ten episodes in which either makes a mistake. One model on
/// two kinds of hardware may round a few answers differently, while two trained models seldom agree so often.
bool answer_alike(const Sample& one, const Sample& other) {
  const int64_t queries = one.score().ways * one.score().queries;
  const std::vector<int32_t> ours = one.counts();
  const std::vector<int32_t> theirs = other.counts();
  int64_t with_mistakes = 0;
  int64_t different = 0;
  for (size_t episode = 0; episode < std::min(ours.size(), theirs.size()); ++episode) {
    if (std::min(ours[episode], theirs[episode]) < queries) ++with_mistakes;
    if (ours[episode] != theirs[episode]) ++different;
  }
  return 10 * different <= with_mistakes;
}

bool is_one_model(const Row& row) {
  try {
    return row.samples.size() > 1 &&
           std::ranges::all_of(std::span(row.samples).subspan(1),
                               [&](const Sample& each) { return answer_alike(row.samples.front(), each); });
  } catch (const DamagedFile&) {
    return false;
  }
}

std::optional<ImageInterval> mean_over_images(const Row& row) {
  const auto ci95 = mean_over_seeds(row, [](const Sample& each) {
    const auto& own = each.score().over_images;
    return own ? std::optional(own->ci95) : std::nullopt;
  });
  return ci95 ? std::optional(ImageInterval{row.shape().over_images->images, *ci95}) : std::nullopt;
}

void summarise_row(Row& row) {
  row.one_model = is_one_model(row);
  row.episodes_ci95 = mean_over_seeds(row, [](const Sample& each) { return each.score().ci95; }).value_or(0);
  if (const auto values = per_seed(row, [](const Sample& each) { return each.score().accuracy; })) {
    row.accuracy = row.has_seeds() ? mean_interval(*values) : Interval{mean_of(*values), row.episodes_ci95};
  }
  const auto lambda_mean = [](const Sample& each) {
    return each.score().lambda() ? std::optional(each.score().lambda()->mean) : std::nullopt;
  };
  if (const auto values = per_seed(row, lambda_mean)) {
    row.lambda = row.has_seeds() ? mean_interval(*values) : Interval{mean_of(*values), 0};
    row.lambda_spread =
        mean_over_seeds(row, [](const Sample& each) { return each.score().lambda()->spread; }).value_or(0);
  }
  row.disjoint = mean_disjoint(row);
  row.over_images = mean_over_images(row);
  row.validation = mean_over_seeds(row, validation_accuracy);
}

/// A run that was carried on by another build has both hashes, as in "a+b".
void note_builds(Row& row) {
  for (const Sample& sample : row.samples) {
    for (const auto build : pieces_of(sample.result->source_hash, "+")) row.builds.emplace(build);
  }
}

}  // namespace

std::vector<int32_t> Sample::counts() const {
  return RunFolder(entry->run).episode_counts(*result, score_index);
}

bool Row::gate_saturated() const {
  return std::ranges::any_of(
      samples, [](const Sample& each) { return has_saturated_gate(*each.result, each.score()); });
}

const nlohmann::json& Row::value(const std::string& key) const {
  static const nlohmann::json absent;
  if (labels.contains(key)) return labels.at(key);
  return shared->contains(key) ? shared->at(key) : absent;
}

void pool_rows(Report& report) {
  const auto& entries = report.collection->entries;
  std::vector<std::pair<Shared, std::string>> pools(entries.size());
  parallel_for_each(std::ssize(entries), [&](int64_t at) {
    const auto& result = entries[at].result;
    if (!result) return;
    const Shared shared = shared_by_seeds(*result, entries[at].point);
    pools[at] = {shared, pool_of(entries[at].point.variant, *shared)};
  });

  std::unordered_map<std::string, size_t> positions;
  for (size_t at = 0; at < entries.size(); ++at) {
    const CollectedResult& entry = entries[at];
    if (!entry.result) {
      report.missing.push_back(&entry);
      continue;
    }
    for (size_t score = 0; score < entry.result->results.size(); ++score) {
      const Score& shape = entry.result->results[score];
      const auto [position, is_new] = positions.emplace(
          fmt::format("{} {} {}", pools[at].second, shape.shots, shape.episodes_hash), report.rows.size());
      if (is_new) report.rows.push_back({.variant = entry.point.variant, .shared = pools[at].first});
      report.rows[position->second].samples.push_back({&entry, &*entry.result, score});
    }
  }
  for (Row& row : report.rows) {
    row.origin = origin_of(row, *report.collection);
    for (const Sample& sample : row.samples) {
      row.sweeps.insert(sample.entry->sweep);
      row.references.insert(sample.entry->reference);
    }
    keep_each_seed_once(row, report.notes);
    summarise_row(row);
    note_builds(row);
  }
  if (std::ranges::any_of(report.rows, [](const Row& row) {
        return row.validation && validation_of_same_shape(row.samples.front()) == nullptr;
      })) {
    report.notes.emplace_back(
        "Some rows' runs were validated at other ways or shots than they were scored at, and their "
        "validation accuracy is the mean over those. train.validation_shots sets them.");
  }
}

}  // namespace kshot
