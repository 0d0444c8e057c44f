#include <algorithm>
#include <atomic>

#include <gtest/gtest.h>

#include "core/files.hpp"
#include "core/parallel.hpp"
#include "kshot/core/error.hpp"
#include "kshot/core/random.hpp"

namespace kshot {
namespace {

TEST(Random, IsSplitMix64) {
  EXPECT_EQ(random_bits(1234567, 0), 6457827717110365317U);
  EXPECT_EQ(random_bits(1234567, 1), 3203168211198807973U);
}

TEST(Random, EveryPartOfTheTupleMatters) {
  const std::set<uint64_t> firsts{Random(1, "a", 0).bits(), Random(0, "a", 1).bits(),
                                  Random(1, "b", 0).bits(), Random(0, "a", 0).bits(),
                                  Random(1, "a", 0).bits()};
  EXPECT_EQ(firsts.size(), 4);
}

TEST(Random, ChoosesEveryOrderedPairEquallyOften) {
  std::map<std::vector<int64_t>, int> counts;
  for (int index = 0; index < 20000; ++index) ++counts[Random(0, "pairs", index).choose(2, 5)];
  ASSERT_EQ(counts.size(), 20);
  double chi_square = 0;
  for (const auto& [pair, count] : counts) chi_square += (count - 1000.0) * (count - 1000.0) / 1000;
  EXPECT_LT(chi_square, 43.8);  // The 99.9th percentile at 19 degrees of freedom.
}

TEST(Files, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const TemporaryFolder folder;
  const fs::path path = folder.path() / "file";
  write_file(path, "old");
  const auto fail = [](const fs::path& temporary) {
    write_file(temporary, "half");
    throw Failure("no space");
  };
  EXPECT_THROW(replace_file(path, fail), Failure);
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
  EXPECT_THROW(read_file(folder.path()), InputError);
}

TEST(Parallel, VisitsEachIndexOnceAndPassesErrorsOn) {
  std::vector<std::atomic<int>> visits(1000);
  parallel_for_each(std::ssize(visits), [&](int64_t i) { ++visits[i]; }, 4);
  EXPECT_TRUE(std::ranges::all_of(visits, [](const auto& count) { return count == 1; }));
  const auto fail = [](int64_t i) {
    if (i == 500) throw InputError("bad");
  };
  EXPECT_THROW(parallel_for_each(1000, fail, 4), InputError);
}

}  // namespace
}  // namespace kshot
