#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "kshot/core/random.hpp"
#include "stats/interval.hpp"

namespace kshot {
namespace {

/// A test set too small for disjoint episodes. Each image is a point, drawn around its class's own, and a
/// query takes the class of the nearest mean of support images.
struct SmallTestSet {
  int64_t classes;
  int64_t images;
  int64_t ways;
  int64_t shots;
  double noise;

  using Point = std::array<double, 4>;

  std::vector<Point> points(Random& random) const {
    Random centres(0, "class centres");
    std::vector<Point> all(classes * images);
    for (int64_t label = 0; label < classes; ++label) {
      for (size_t axis = 0; axis < Point().size(); ++axis) {
        const double centre = centres.normal();
        for (int64_t i = 0; i < images; ++i) all[label * images + i][axis] = centre + noise * random.normal();
      }
    }
    return all;
  }

  void score_episode(const std::vector<Point>& all, Random& random, std::vector<ImageTally>& tallies) const {
    std::vector<Point> prototypes;
    std::vector<std::pair<int64_t, int64_t>> queries;
    for (const int64_t label : random.choose(ways, classes)) {
      const std::vector<int64_t> order = random.choose(images, images);
      for (int64_t i = shots; i < images; ++i)
        queries.emplace_back(label * images + order[i], prototypes.size());
      Point& mean = prototypes.emplace_back();
      for (int64_t i = 0; i < shots; ++i) {
        for (size_t axis = 0; axis < mean.size(); ++axis)
          mean[axis] += all[label * images + order[i]][axis] / static_cast<double>(shots);
      }
    }
    for (const auto& [image, way] : queries) {
      const auto distance = [&, &query = all[image]](const Point& prototype) {
        double squares = 0;
        for (size_t axis = 0; axis < query.size(); ++axis)
          squares += std::pow(query[axis] - prototype[axis], 2);
        return squares;
      };
      ++tallies[image].queries;
      if (std::ranges::min_element(prototypes, {}, distance) - prototypes.begin() == way)
        ++tallies[image].right;
    }
  }

  Interval score(int seed) const {
    Random random(seed, "test set");
    const std::vector<Point> all = points(random);
    std::vector<ImageTally> tallies(all.size());
    for (int episode = 0; episode < 60; ++episode) score_episode(all, random, tallies);
    return interval_over_images(tallies);
  }
};

TEST(IntervalOverImages, CoversTheAccuracyOnNewImagesAndIsNotFarTooWide) {
  constexpr int trials = 1000;
  for (const SmallTestSet& set : std::vector<SmallTestSet>{{5, 5, 5, 4, 1},
                                                           {5, 5, 5, 1, 1},
                                                           {5, 5, 5, 4, 5},
                                                           {5, 5, 5, 4, 0.4},
                                                           {2, 6, 2, 1, 1},
                                                           {10, 2, 10, 1, 0.7},
                                                           {5, 16, 5, 1, 1},
                                                           {5, 20, 5, 5, 1},
                                                           {12, 6, 5, 5, 1}}) {
    std::vector<Interval> intervals;
    std::vector<double> accuracies;
    for (int seed = 0; seed < trials; ++seed)
      accuracies.push_back(intervals.emplace_back(set.score(seed)).mean);
    const double target = mean_of(accuracies);
    const auto covered = std::ranges::count_if(
        intervals, [&](const Interval& each) { return std::abs(each.mean - target) <= each.half_width; });
    double width = 0;
    for (const Interval& each : intervals) width += each.half_width / trials;
    const double needed = mean_interval(accuracies).half_width * std::sqrt(trials);
    fmt::print(
        "{} classes of {}, {}-way {}-shot, accuracy {:.2f}: covered {} of {}, {:.2f} times the width "
        "needed\n",
        set.classes, set.images, set.ways, set.shots, target, covered, trials, width / needed);
    EXPECT_GE(covered, 0.94 * trials);
    // The second term is the width that is left when every answer is right.
    EXPECT_LT(width, 1.5 * needed + 4.0 / static_cast<double>(set.classes * set.images));
  }
}

TEST(IntervalOverImages, StaysOpenWhenEveryAnswerIsRight) {
  // With 25 of 25 right, the exact binomial interval reaches down to 0.025^(1/25).
  const Interval interval = interval_over_images(std::vector<ImageTally>(25, {400, 400}));
  EXPECT_EQ(interval.mean, 1);
  EXPECT_LT(interval.mean - interval.half_width, std::pow(0.025, 1.0 / 25));
}

}  // namespace
}  // namespace kshot
