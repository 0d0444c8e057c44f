#pragma once

#include <cstdint>
#include <vector>

#include "kshot/core/random.hpp"
#include "kshot/core/settings.hpp"
#include "ops/prepare_images.hpp"

namespace kshot {

class Augmentation {
 public:
  Augmentation(const Settings& settings, int64_t height, int64_t width);

  /// Appends `count` transforms.
  void draw(Random random, int64_t count, std::vector<ImageTransform>& transforms) const;

 private:
  int64_t reach_y_;
  int64_t reach_x_;
  bool flip_;
  double jitter_;
};

/// Gives half of the images a random number of quarter turns, and returns each image's. The first of them is
/// image `first` of the batch that `seed` stands for.
std::vector<int64_t> rotate_some(std::vector<ImageTransform>& transforms, int64_t seed, int64_t first);

}  // namespace kshot
