#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/files.hpp"
#include "preprocess/pack_images.hpp"
#include "preprocess/sources/image_source.hpp"

namespace kshot {

/// Each class's split, by id. Lists may leave classes out.
using SplitMap = std::map<std::string, std::string>;

struct ChosenSplits {
  SplitMap by_class;
  /// What a pack records of them.
  std::string description;
};

/// Divides the classes as `--splits` says. `ids` are sorted.
ChosenSplits choose_splits(const std::vector<std::string>& ids, const std::string& splits, int64_t seed);
/// Whether --splits gives counts or shares.
bool is_drawn(std::string_view splits);
/// The forms of --splits, for a message.
std::string splits_advice(size_t classes);

bool is_named_split(std::string_view name);
SplitMap named_split(std::string_view name, const std::vector<std::string>& ids);

/// The file itself, or a folder's files that are named after splits.
std::vector<fs::path> split_files(const fs::path& path);
SplitMap listed_splits(const std::vector<fs::path>& files, const std::vector<std::string>& ids);

/// Leaves each class with one split, and leaves out the small ones. Returns the splits' description.
std::string choose_classes(Dataset& dataset, const PackImagesOptions& options);

/// The path itself if it exists, or else the same within a source: that is how to name a file in an archive.
fs::path here_or_in_source(const fs::path& path, const Dataset& dataset);

}  // namespace kshot
