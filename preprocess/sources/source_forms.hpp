#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "preprocess/sources/image_files.hpp"
#include "preprocess/sources/image_source.hpp"

namespace kshot {

struct Source {
  /// The file or folder of this name in any letter case.
  std::optional<fs::path> entry(std::string_view name) const;
  std::vector<fs::path> folders() const;
  /// Another folder, to be read with the same options.
  Source within(const fs::path& other) const;
  const FileTree& tree() const;
  SourceImage image(const std::string& id) const { return image_file(folder, id, options.bits); }
  std::vector<SourceImage> images() const;

  fs::path folder;
  /// What the folder holds, in order and without clutter; or the one file of it that the user named.
  std::vector<fs::path> entries;
  SourceOptions options;
  bool is_one_file = false;
  mutable std::shared_ptr<const FileTree> scanned;
};

std::vector<fs::path> entries_of(const fs::path& folder);
/// In lower case.
std::string extension_of(const fs::path& path);

/// "train", "val" or "test" for any of their usual names; otherwise empty.
std::string split_named(std::string_view name);
/// The same for the first such word of a name like "seg_train" or "val2017".
std::string split_in_name(std::string_view name);
/// The same, but empty for a name like "train_test_split", which has several.
std::string only_split_in(std::string_view name);

// Each adds the source's images to the dataset, or returns false if the source has another form.
bool read_cifar(const Source& source, Dataset& dataset);
bool read_tiered_imagenet(const Source& source, Dataset& dataset);
bool read_split_pickles(const Source& source, Dataset& dataset);
bool read_cub(const Source& source, Dataset& dataset);
bool read_split_tables(const Source& source, Dataset& dataset);
bool read_label_tables(const Source& source, Dataset& dataset);
bool read_side_files(const Source& source, Dataset& dataset);
bool read_class_folders(const Source& source, Dataset& dataset);

}  // namespace kshot
