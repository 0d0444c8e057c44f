#include "preprocess/sources/splits.hpp"

#include <numeric>

#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "kshot/core/random.hpp"
#include "store/pack.hpp"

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

}  // namespace

ChosenSplits choose_splits(const std::vector<std::string>& ids, const std::string& splits, int64_t seed) {
  if (const auto numbers = split_numbers(splits)) {
    const auto counts =
        splits.find('%') == std::string::npos ? *numbers : counts_in_shares(*numbers, std::ssize(ids));
    return {drawn_split(counts, seed, ids), fmt::format("{}, seed {}", fmt::join(counts, "/"), seed)};
  }
  if (is_named_split(splits)) return {named_split(lower_case(splits), ids), lower_case(splits)};
  const std::vector<fs::path> files = split_files(splits);
  if (files.empty())
    throw InputError("found no lists such as train.txt at '{}'; {}", splits, splits_advice(ids.size()));
  return {listed_splits(files, ids), "lists"};
}

bool is_drawn(std::string_view splits) { return split_numbers(splits).has_value(); }

std::string splits_advice(size_t classes) {
  return fmt::format(
      "pass --splits with counts such as {}, shares such as 60%/20%/20%, class lists, or one of cifar-fs, "
      "fc100, cub and caltech101",
      usual_counts(classes));
}

}  // namespace kshot
