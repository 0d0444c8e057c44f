#pragma once

#include <functional>
#include <vector>

#include "comm/world.hpp"
#include "formats/image.hpp"
#include "preprocess/regions/detector.hpp"
#include "preprocess/regions/region_shards.hpp"

namespace kshot {

/// A pack's images, for the detector to look at.
struct Pictures {
  bool are_full_size = false;
  /// Thread-safe.
  std::function<RgbImage(int64_t image)> read;
};

/// One rank's detector, and what it looks at.
struct DetectionWork {
  Detector detector;
  Pictures pictures;
  RegionShape shape;
  int64_t batch_size = 1;
  int threads = 1;
};

/// Deals the shards to the ranks, which write them. Throws Stopped on every rank if one is asked to stop.
void detect_shards(const DetectionWork& work, const std::vector<RegionShard>& shards, const World& world);

}  // namespace kshot
