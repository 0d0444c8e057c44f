#pragma once

#include <string>
#include <vector>

#include "kshot/core/files.hpp"
#include "kshot/preprocess/image_source.hpp"

namespace kshot {

/// One episode of a user's own files. Nothing is decoded yet.
struct OwnImages {
  OwnImages(const fs::path& support, const std::vector<fs::path>& queries);

  int64_t support_size() const { return std::ssize(support_labels); }

  /// An archive of support images is unpacked here.
  TemporaryFolder scratch;
  std::vector<std::string> classes;
  std::vector<int64_t> support_labels;
  /// The support images and then the queries, with paths as their ids.
  std::vector<SourceImage> images;
};

}  // namespace kshot
