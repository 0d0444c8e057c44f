#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kshot/core/files.hpp"
#include "kshot/preprocess/image_source.hpp"

namespace kshot {

struct Source {
  /// The file or folder of this name in any letter case.
  std::optional<fs::path> entry(std::string_view name) const;
  std::vector<fs::path> folders() const;

  fs::path folder;
  /// What the folder holds, in order and without clutter; or the one file of it that the user named.
  std::vector<fs::path> entries;
  SourceOptions options;
};

std::vector<fs::path> entries_of(const fs::path& folder);

/// "train", "val" or "test" for any of their usual names; otherwise empty.
std::string split_named(std::string_view name);

// Each adds the source's images to the dataset, or returns false if the source has another form.
bool read_cifar_binary(const Source& source, Dataset& dataset);
bool read_cifar_pickles(const Source& source, Dataset& dataset);
bool read_tiered_imagenet(const Source& source, Dataset& dataset);
bool read_split_pickles(const Source& source, Dataset& dataset);
bool read_cub(const Source& source, Dataset& dataset);
bool read_image_lists(const Source& source, Dataset& dataset);
bool read_class_folders(const Source& source, Dataset& dataset);

}  // namespace kshot
