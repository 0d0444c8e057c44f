#include "predict/equal_shots.hpp"

#include <algorithm>
#include <numeric>

#include "kshot/core/random.hpp"

namespace kshot {
namespace {

/// As many as use each class's images exactly equally often, if that is few. Never too few to use them all.
int64_t subset_count(std::span<const int64_t> counts, int64_t shots) {
  const int64_t most = std::max<int64_t>(32, (std::ranges::max(counts) + shots - 1) / shots);
  int64_t subsets = 1;
  for (const int64_t count : counts)
    subsets = std::min(most, std::lcm(subsets, count / std::gcd(count, shots)));
  return subsets;
}

}  // namespace

std::vector<std::vector<int64_t>> equal_shot_subsets(std::span<const int64_t> counts) {
  const int64_t shots = std::ranges::min(counts);
  std::vector<std::vector<int64_t>> subsets(subset_count(counts, shots));
  Random random(0, "equal shots");
  int64_t first = 0;
  for (const int64_t count : counts) {
    const std::vector<int64_t> order = random.choose(count, count);
    for (int64_t turn = 0; turn < std::ssize(subsets) * shots; ++turn)
      subsets[turn / shots].push_back(first + order[turn % count]);
    first += count;
  }
  for (auto& subset : subsets) std::ranges::sort(subset);
  return subsets;
}

}  // namespace kshot
