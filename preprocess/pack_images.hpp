#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace kshot {

struct PackImagesOptions {
  std::vector<std::filesystem::path> sources;
  std::filesystem::path out;
  /// The dataset's name in tables. Empty for the folder's.
  std::string name;
  /// A name, a file or folder of lists, counts such as "64/16/20" or shares such as "60%/20%/20%". Empty for
  /// the sources' own.
  std::string splits;
  int64_t split_seed = 0;
  /// By default 84, or the images' own size if they are smaller squares.
  std::optional<int64_t> size;
  std::filesystem::path names;
  int64_t shard_megabytes = 1024;
  int64_t class_level = 0;
  std::vector<std::string> columns;
  /// How many bits of a 16-bit image are in use. Without it, images that use few of them are refused.
  std::optional<int> bits;
  int64_t min_images = 1;
  bool crop = false;
  bool skip_bad = false;
  bool keep_copies = false;
  bool replace = false;
};

void pack_images(const PackImagesOptions& options);

}  // namespace kshot
