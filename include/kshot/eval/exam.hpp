#pragma once

#include <string>
#include <vector>

#include "kshot/episodes/sampler.hpp"

namespace kshot {

/// Which episodes a model is scored on. It depends on no training setting, so runs compare in pairs.
struct Exam {
  std::string split;
  int64_t ways = 0;
  Integers shots;
  int64_t queries = 0;
  int64_t episodes = 0;
  int64_t seed = 0;
  std::vector<std::string> required_classes;
  /// Also score episodes that share no image.
  bool disjoint = false;

  EpisodeSampler sampler(const Pack& pack, int64_t shot_count) const {
    return {pack, split, {ways, shot_count, queries}, seed, required_classes};
  }
  /// Throws an InputError if the pack can't fill these episodes.
  void check(const Pack& pack) const;
};

/// The one that chooses a run's best checkpoint.
Exam validation_exam(const Settings& settings);
/// The one that the eval keys describe.
Exam final_exam(const Settings& settings);

/// An exam's episodes at one shot count.
struct Paper {
  EpisodeShape shape;
  /// The exam's own, and after them those that share no image.
  std::vector<Episode> episodes;
  int64_t ordinary = 0;
  /// Of the ordinary episodes and the pack's images.
  std::string hash;
  /// Whether its score needs an interval that allows for the images being a sample.
  bool generalises = false;
};

std::vector<Paper> draw_papers(const Exam& exam, const Pack& pack);

}  // namespace kshot
