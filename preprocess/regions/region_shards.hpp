#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "store/pack_regions.hpp"

namespace kshot {

struct RegionShard {
  std::filesystem::path path;
  int64_t first_image = 0;
  int64_t images = 0;

  void write(RegionShape shape, std::vector<ImageRegions> regions) const;
  /// Keeps its checksum beside it, for as long as it waits for the others.
  void seal() const;
  bool differs_from_seal() const;
};

/// The files in `folder` for a pack of so many images. A shard is the unit of work, so a small pack has small
/// ones. They don't depend on the number of ranks.
std::vector<RegionShard> plan_region_shards(const std::filesystem::path& folder, int64_t images);

std::vector<std::filesystem::path> paths_of(const std::vector<RegionShard>& shards);

}  // namespace kshot
