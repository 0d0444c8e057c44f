#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/files.hpp"
#include "preprocess/sources/image_source.hpp"

namespace kshot {

/// The files under a folder, by their sorted paths within it.
struct FileTree {
  explicit FileTree(const fs::path& folder);

  std::vector<std::string> images;
  std::vector<std::string> others;
  /// What operating systems and tools leave behind.
  std::vector<std::string> clutter;
  std::vector<std::string> empty_folders;
};

/// Also true for formats that can't be decoded, so that those are refused rather than passed over.
bool has_image_extension(std::string_view name);

SourceImage image_file(const fs::path& folder, const std::string& id, int bits = 16);

}  // namespace kshot
