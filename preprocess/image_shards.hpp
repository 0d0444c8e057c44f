#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "preprocess/sources/image_source.hpp"

namespace kshot {

struct LabelledImage {
  const SourceImage* source = nullptr;
  int32_t label = 0;
};

struct ShardPlan {
  fs::path folder;
  int64_t size = 0;
  int64_t shard_bytes = 0;
};

struct WrittenShards {
  std::vector<fs::path> files;
  /// Of each image's packed pixels.
  std::vector<uint64_t> hashes;
  /// Each image's RgbImage::used_bits.
  std::vector<uint8_t> used_bits;
  /// Why an image could not be read, by position. If there are any, the files are of no use.
  std::map<int64_t, std::string> failures;
};

/// Decodes and resizes on all cores, a megabyte at a time.
WrittenShards write_image_shards(const std::vector<LabelledImage>& images, const ShardPlan& plan);

}  // namespace kshot
