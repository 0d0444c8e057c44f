#include <algorithm>
#include <cmath>
#include <functional>

#include <gtest/gtest.h>

#include "kshot/core/files.hpp"
#include "kshot/core/random.hpp"
#include "kshot/episodes/sampler.hpp"
#include "kshot/stats/interval.hpp"
#include "kshot/store/pack_manifest.hpp"

namespace kshot {
namespace {

/// A simulated test set: each image is a number, drawn around its class's own, and a query takes the class of
/// the nearest support image.
class Coverage : public testing::Test {
 protected:
  static constexpr int64_t classes = 20;
  static constexpr int64_t images = 30;
  static constexpr int trials = 1000;
  static constexpr EpisodeShape shape{.ways = 5, .shots = 1, .queries = 4};

  Coverage() {
    PackManifest manifest{.preparation = {{"height", 1}, {"width", 1}}, .parts = {{"images", {}}}};
    for (int64_t label = 0; label < classes; ++label) {
      manifest.classes.push_back({std::to_string(label), "", "test", label * images, images});
    }
    write_manifest(folder_.path(), manifest);
    pack_.emplace(folder_.path());
  }

  static std::vector<double> test_set(int64_t seed) {
    Random random(seed, "test set");
    std::vector<double> values;
    for (int64_t label = 0; label < classes; ++label) {
      for (int64_t image = 0; image < images; ++image)
        values.push_back(static_cast<double>(label) + 3 * random.normal());
    }
    return values;
  }

  static Interval score(const std::vector<double>& values, const std::vector<Episode>& episodes) {
    std::vector<double> accuracies;
    for (const Episode& episode : episodes) {
      const auto support = std::span(episode.images).first(shape.ways);
      double right = 0;
      for (const int64_t query : std::span(episode.images).subspan(shape.ways)) {
        const auto distance = [&](int64_t image) { return std::abs(values[image] - values[query]); };
        if (std::ranges::min(support, {}, distance) / images == query / images) ++right;
      }
      accuracies.push_back(right / shape.query_size());
    }
    return mean_interval(accuracies);
  }

  EpisodeSampler sampler(int64_t seed) const { return {*pack_, "test", shape, seed}; }

  std::vector<Episode> ordinary(int64_t seed, int64_t count) const {
    const EpisodeSampler draw = sampler(seed);
    std::vector<Episode> episodes;
    for (int64_t index = 0; index < count; ++index) episodes.push_back(draw(index));
    return episodes;
  }

  static double coverage(double target, const std::function<Interval(int)>& trial) {
    double covered = 0;
    for (int number = 0; number < trials; ++number) {
      const Interval interval = trial(number);
      if (std::abs(interval.mean - target) <= interval.half_width) ++covered;
    }
    fmt::print("covered in {}% of trials\n", 100 * covered / trials);
    return covered / trials;
  }

 private:
  TemporaryFolder folder_;
  std::optional<Pack> pack_;
};

TEST_F(Coverage, TheEpisodeIntervalCoversTheAccuracyOnTheseImages) {
  const auto values = test_set(0);
  const double target = score(values, ordinary(trials, 50'000)).mean;
  EXPECT_NEAR(coverage(target, [&](int seed) { return score(values, ordinary(seed, 50)); }), 0.95, 0.02);
}

TEST_F(Coverage, OnlyTheDisjointIntervalCoversTheAccuracyOnNewImages) {
  std::vector<double> accuracies;
  for (int seed = trials; seed < 3 * trials; ++seed)
    accuracies.push_back(score(test_set(seed), ordinary(seed, 25)).mean);
  const double target = mean_of(accuracies);
  const auto disjoint = [&](int seed) { return score(test_set(seed), sampler(seed).disjoint(1000)); };
  EXPECT_NEAR(coverage(target, disjoint), 0.95, 0.025);
  const auto many = ordinary(0, 2000);
  EXPECT_LT(coverage(target, [&](int seed) { return score(test_set(seed), many); }), 0.6);
}

}  // namespace
}  // namespace kshot
