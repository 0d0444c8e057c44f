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
  /// Empty where the id is all that the list gives.
  std::string class_name;
  /// To crop to.
  std::optional<PixelBox> box;
};

/// A table with columns for the image and its class, or a JSON list. Nothing if the file is neither.
std::optional<std::vector<ListedImage>> read_image_list(const fs::path& path, const std::string& split);
std::optional<std::vector<ListedImage>> read_json_list(const fs::path& path, const std::string& split);

/// Moves the listed ones of `available` into the dataset. Throws an InputError for all that it can't find.
void add_listed_images(const std::vector<ListedImage>& listed, std::vector<SourceImage> available,
                       Dataset& dataset);

std::vector<SourceImage> images_under(const fs::path& folder);

}  // namespace kshot
