#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kshot/core/files.hpp"
#include "kshot/preprocess/image_source.hpp"

namespace kshot {

struct ListedImage {
  std::string name;
  std::string class_id;
  std::string split;
  /// The file and line that list it.
  std::string place;
};

/// The rows of a table with columns for the image and its class; nothing if it has no such columns.
std::optional<std::vector<ListedImage>> read_image_table(const fs::path& path, const std::string& split);

/// Moves the listed ones of `available` into the dataset. Throws an InputError for all that it can't find.
void add_listed_images(const std::vector<ListedImage>& listed, std::vector<SourceImage> available,
                       Dataset& dataset);

std::vector<SourceImage> images_under(const fs::path& folder);

}  // namespace kshot
