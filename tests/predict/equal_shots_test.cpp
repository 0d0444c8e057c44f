#include "predict/equal_shots.hpp"

#include <algorithm>

#include <gtest/gtest.h>

#include "kshot/core/random.hpp"

namespace kshot {
namespace {

TEST(EqualShots, EqualCountsGiveTheWholeSet) {
  EXPECT_EQ(equal_shot_subsets(std::vector<int64_t>{2, 2, 2}),
            (std::vector<std::vector<int64_t>>{{0, 1, 2, 3, 4, 5}}));
}

TEST(EqualShots, SubsetsAreBalancedAndUseEveryImageAlike) {
  for (int seed = 0; seed < 200; ++seed) {
    Random random(seed, "counts");
    std::vector<int64_t> counts(2 + random.below(5));
    std::vector<int64_t> labels;
    for (int64_t label = 0; label < std::ssize(counts); ++label) {
      counts[label] = 1 + random.below(seed % 2 == 0 ? 8 : 200);
      labels.insert(labels.end(), counts[label], label);
    }
    const int64_t shots = std::ranges::min(counts);
    std::vector<int64_t> uses(labels.size());
    for (const auto& subset : equal_shot_subsets(counts)) {
      ASSERT_EQ(std::ssize(subset), shots * std::ssize(counts));
      ASSERT_EQ(std::ranges::adjacent_find(subset), subset.end());
      for (int64_t i = 0; i < std::ssize(subset); ++i) {
        ASSERT_EQ(labels.at(subset[i]), i / shots);
        ++uses[subset[i]];
      }
    }
    int64_t first = 0;
    for (const int64_t count : counts) {
      const auto [fewest, most] = std::ranges::minmax(std::span(uses).subspan(first, count));
      ASSERT_GE(fewest, std::max<int64_t>(1, most - 1));
      first += count;
    }
  }
}

}  // namespace
}  // namespace kshot
