#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kshot/core/method.hpp"
#include "store/pack.hpp"

namespace kshot {

inline const Key<int64_t> ways_key{"episode.ways",
                                   5,
                                   Stage::train,
                                   "classes in a training episode",
                                   {.min = 2, .max = 10000, .owner = with_episodes()}};
inline const Key<int64_t> shots_key{"episode.shots",
                                    1,
                                    Stage::train,
                                    "support images of each class",
                                    {.min = 1, .max = 10000, .owner = with_episodes()}};
inline const Key<int64_t> queries_key{"episode.queries",
                                      15,
                                      Stage::train,
                                      "query images of each class",
                                      {.min = 1, .max = 10000, .owner = with_episodes()}};

struct EpisodeShape {
  int64_t ways = 0;
  int64_t shots = 0;
  int64_t queries = 0;

  int64_t support_size() const { return ways * shots; }
  int64_t query_size() const { return ways * queries; }
  int64_t size() const { return support_size() + query_size(); }
};

inline EpisodeShape training_shape(const Settings& settings) {
  return {settings[ways_key], settings[shots_key], settings[queries_key]};
}

struct SampledEpisode {
  /// Labels in the pack.
  std::vector<int64_t> classes;
  /// Rows in the pack: the support images class by class, then any unlabelled images, then the queries.
  std::vector<int64_t> images;
  /// Each query's true label: a position in `classes`. Only the scorer and the training loss may see these.
  std::vector<int64_t> labels;
};

/// An episode is a pure function of (seed, split, index), so ranks sample their own without talking.
class EpisodeSampler {
 public:
  /// Every episode holds the classes whose ids are in `required`. Throws an InputError if the split has too
  /// few classes, or a class too few images.
  EpisodeSampler(Pack pack, std::string split, EpisodeShape shape, int64_t seed,
                 const std::vector<std::string>& required = {});

  SampledEpisode operator()(int64_t index) const;
  /// As many episodes as the split can fill without using an image twice, up to `limit`.
  /// Each drawn class gives as many images as the smallest has.
  std::vector<SampledEpisode> disjoint(int64_t limit) const;

  const EpisodeShape& shape() const { return shape_; }

 private:
  Pack pack_;
  std::string split_;
  EpisodeShape shape_;
  int64_t seed_;
  std::vector<int64_t> required_;
  std::vector<int64_t> optional_;
};

}  // namespace kshot
