#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kshot/core/files.hpp"
#include "kshot/preprocess/image_source.hpp"
#include "kshot/preprocess/pack_images.hpp"

namespace kshot {

/// Each class's split, by id.
using SplitMap = std::map<std::string, std::string>;

/// Leaves out the small classes and assigns the splits. Returns what the pack records of those.
std::string choose_classes(Dataset& dataset, const PackImagesOptions& options);

/// Leaves each class with one split, as `--splits` says, and returns what the pack records of it.
std::string assign_splits(Dataset& dataset, const std::string& splits, int64_t seed);
/// Whether --splits gives counts or shares.
bool is_drawn(std::string_view splits);

/// Nothing if no benchmark has this name. `ids` are sorted.
std::optional<SplitMap> named_split(std::string_view name, const std::vector<std::string>& ids);

/// Applies a folder of {train,val,test}.txt or .csv. What the lists don't name leaves the dataset.
void apply_split_lists(const fs::path& folder, Dataset& dataset);

/// Throws an InputError if some images have no class.
void refuse_loose_images(const Dataset& dataset);

/// The path itself if it exists, or else the same within a source: that is how to name a file in an archive.
fs::path here_or_in_source(const fs::path& path, const Dataset& dataset);

}  // namespace kshot
