#include "splits.hpp"

#include <numeric>

#include "kshot/core/random.hpp"
#include "kshot/formats/problems.hpp"
#include "kshot/formats/text.hpp"
#include "kshot/store/pack.hpp"

namespace kshot {
namespace {

std::optional<std::vector<int64_t>> split_numbers(std::string_view text) {
  std::vector<int64_t> numbers;
  for (const auto piece : pieces_of(text, "/,: %")) {
    const auto number = number_in<uint32_t>(piece);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers.size() == pack_splits.size() ? std::optional(numbers) : std::nullopt;
}

/// Validation's and testing's are rounded, and training has the rest.
std::vector<int64_t> counts_in_shares(const std::vector<int64_t>& percent, int64_t classes) {
  if (std::reduce(percent.begin(), percent.end()) != 100)
    throw InputError("the shares {}% of --splits don't add up to 100%", fmt::join(percent, "%/"));
  const int64_t val = (classes * percent[1] + 50) / 100;
  const int64_t test = std::min((classes * percent[2] + 50) / 100, classes - val);
  return {classes - val - test, val, test};
}

std::optional<std::vector<int64_t>> split_counts(std::string_view text, int64_t classes) {
  const auto numbers = split_numbers(text);
  return numbers && text.find('%') != std::string_view::npos ? counts_in_shares(*numbers, classes) : numbers;
}

/// In miniImageNet's proportions.
std::string usual_counts(size_t classes) {
  return fmt::format("{}", fmt::join(counts_in_shares({64, 16, 20}, static_cast<int64_t>(classes)), "/"));
}

SplitMap drawn_split(const std::vector<int64_t>& counts, int64_t seed, const std::vector<std::string>& ids) {
  const int64_t total = std::reduce(counts.begin(), counts.end());
  if (total != std::ssize(ids)) {
    throw InputError(
        "--splits {} makes {} classes, but there are {}; try --splits {}, or shares such as 60%/20%/20%",
        fmt::join(counts, "/"), total, ids.size(), usual_counts(ids.size()));
  }
  SplitMap splits;
  const std::vector<int64_t> order = Random(seed, "splits").choose(total, total);
  auto next = order.begin();
  for (size_t split = 0; split < counts.size(); ++split) {
    for (int64_t i = 0; i < counts[split]; ++i) splits[ids[*next++]] = pack_splits[split];
  }
  return splits;
}

void require_own_splits(const Dataset& dataset) {
  std::vector<std::string> without;
  std::vector<std::string> shared;
  for (const auto& [id, entry] : dataset.classes) {
    if (entry.splits.empty()) without.push_back(id);
    if (entry.splits.size() > 1)
      shared.push_back(fmt::format("'{}' is in {}", id, fmt::join(entry.splits, " and ")));
  }
  const std::string remedy = fmt::format(
      "pass --splits with counts such as {}, shares such as 60%/20%/20%, a folder of class lists, or "
      "cifar-fs, fc100, cub or caltech101",
      usual_counts(dataset.classes.size()));
  refuse_problems("few-shot splits must have different classes, but", shared,
                  "to pool each class's images and divide the classes, " + remedy);
  if (!without.empty())
    throw InputError("{} classes belong to no split ({}); {}", without.size(), first_few(without, 3), remedy);
}

bool has_any_split(const Dataset& dataset) {
  return std::ranges::any_of(dataset.classes, [](const auto& entry) { return !entry.second.splits.empty(); });
}

/// A source may bring its own class lists, in splits/.
std::string assign_own_splits(Dataset& dataset) {
  const fs::path lists = dataset.folders.front() / "splits";
  if (!has_any_split(dataset) && (fs::exists(lists / "train.txt") || fs::exists(lists / "train.csv"))) {
    dataset.notes.emplace_back("the splits are those of the source's splits/ folder");
    apply_split_lists(lists, dataset);
  }
  refuse_loose_images(dataset);
  require_own_splits(dataset);
  return "source";
}

}  // namespace

std::string assign_splits(Dataset& dataset, const std::string& splits, int64_t seed) {
  if (splits.empty()) return assign_own_splits(dataset);
  const fs::path folder = here_or_in_source(splits, dataset);
  if (!fs::is_directory(folder)) refuse_loose_images(dataset);
  std::vector<std::string> ids;
  for (const auto& entry : dataset.classes) ids.push_back(entry.first);
  const auto counts = split_counts(splits, std::ssize(ids));
  const std::string name = lower_case(splits);
  if (const auto chosen = counts ? drawn_split(*counts, seed, ids) : named_split(name, ids)) {
    refuse_loose_images(dataset);
    for (auto& [id, entry] : dataset.classes) entry.splits = {chosen->at(id)};
    return counts ? fmt::format("{}, seed {}", fmt::join(*counts, "/"), seed) : name;
  }
  if (!fs::is_directory(folder)) {
    throw InputError(
        "--splits {} is not a folder of class lists, three counts such as {}, shares such as 60%/20%/20%, or "
        "one of cifar-fs, fc100, cub and caltech101",
        splits, usual_counts(ids.size()));
  }
  apply_split_lists(folder, dataset);
  require_own_splits(dataset);
  return "lists";
}

bool is_drawn(std::string_view splits) { return split_numbers(splits).has_value(); }

void refuse_loose_images(const Dataset& dataset) {
  if (dataset.loose.empty()) return;
  throw InputError(
      "the source has {} images that are in no class folder, such as {}; name the folder that holds the "
      "classes, or pass --splits with a folder of train.csv, val.csv and test.csv that have 'filename,label'",
      dataset.loose.size(), dataset.loose[0].id);
}

fs::path here_or_in_source(const fs::path& path, const Dataset& dataset) {
  for (const auto& folder : dataset.folders) {
    if (!fs::exists(path) && fs::exists(folder / path)) return folder / path;
  }
  return path;
}

}  // namespace kshot
