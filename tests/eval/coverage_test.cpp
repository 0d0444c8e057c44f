#include <algorithm>
#include <cmath>
#include <functional>

#include <gtest/gtest.h>

#include "core/files.hpp"
#include "data/sampler.hpp"
#include "kshot/core/random.hpp"
#include "stats/interval.hpp"
#include "store/pack_manifest.hpp"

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

  /// The first `large` classes have five times the images, and are easier.
  explicit Coverage(int64_t large = 0) : large_(large) {
    PackManifest manifest{.preparation = {{"height", 1}, {"width", 1}}, .parts = {{"images", {}}}};
    for (int64_t label = 0; label < classes; ++label) {
      const int64_t size = label < large ? 5 * images : images;
      manifest.classes.push_back({std::to_string(label), "", "test", std::ssize(labels_), size});
      labels_.insert(labels_.end(), size, label);
    }
    write_manifest(folder_.path(), manifest);
    pack_.emplace(folder_.path());
  }

  std::vector<double> test_set(int64_t seed) const {
    Random random(seed, "test set");
    std::vector<double> values;
    for (const int64_t label : labels_)
      values.push_back(static_cast<double>(label) + (label < large_ ? 0.3 : 3) * random.normal());
    return values;
  }

  Interval score(const std::vector<double>& values, const std::vector<SampledEpisode>& episodes) const {
    std::vector<double> accuracies;
    for (const SampledEpisode& episode : episodes) {
      const auto support = std::span(episode.images).first(shape.ways);
      double right = 0;
      for (const int64_t query : std::span(episode.images).subspan(shape.ways)) {
        const auto distance = [&](int64_t image) { return std::abs(values[image] - values[query]); };
        if (labels_[std::ranges::min(support, {}, distance)] == labels_[query]) ++right;
      }
      accuracies.push_back(right / shape.query_size());
    }
    return mean_interval(accuracies);
  }

  EpisodeSampler sampler(int64_t seed) const { return {*pack_, "test", shape, seed}; }

  std::vector<SampledEpisode> ordinary(int64_t seed, int64_t count) const {
    const EpisodeSampler draw = sampler(seed);
    std::vector<SampledEpisode> episodes;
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

  double accuracy_on_new_images() const {
    std::vector<double> accuracies;
    for (int seed = trials; seed < 3 * trials; ++seed)
      accuracies.push_back(score(test_set(seed), ordinary(seed, 25)).mean);
    return mean_of(accuracies);
  }

  Interval disjoint_score(int seed) const { return score(test_set(seed), sampler(seed).disjoint(1000)); }

 private:
  int64_t large_;
  std::vector<int64_t> labels_;
  TemporaryFolder folder_;
  std::optional<Pack> pack_;
};

TEST_F(Coverage, TheEpisodeIntervalCoversTheAccuracyOnTheseImages) {
  const auto values = test_set(0);
  const double target = score(values, ordinary(trials, 50'000)).mean;
  EXPECT_NEAR(coverage(target, [&](int seed) { return score(values, ordinary(seed, 50)); }), 0.95, 0.02);
}

TEST_F(Coverage, OnlyTheDisjointIntervalCoversTheAccuracyOnNewImages) {
  const double target = accuracy_on_new_images();
  EXPECT_NEAR(coverage(target, [&](int seed) { return disjoint_score(seed); }), 0.95, 0.025);
  const auto many = ordinary(0, 2000);
  EXPECT_LT(coverage(target, [&](int seed) { return score(test_set(seed), many); }), 0.6);
}

class UnevenCoverage : public Coverage {
 protected:
  UnevenCoverage() : Coverage(classes / 2) {}
};

TEST_F(UnevenCoverage, LargeClassesCountNoMoreThanSmallOnes) {
  std::vector<double> estimates;
  for (int seed = 0; seed < trials; ++seed) estimates.push_back(disjoint_score(seed).mean);
  const double target = accuracy_on_new_images();
  EXPECT_NEAR(mean_of(estimates), target, 0.005);
  EXPECT_GT(coverage(target, [&](int seed) { return disjoint_score(seed); }), 0.93);
}

}  // namespace
}  // namespace kshot
