#pragma once

#include <string>
#include <vector>

#include "core/files.hpp"
#include "store/pack.hpp"

namespace kshot {

/// What a file says about one image, or about one class.
struct Caption {
  std::string subject;
  std::string text;
  /// The file, and the line if it has many subjects.
  std::string place;
};

struct Captions {
  std::vector<Caption> captions;
  bool of_classes = false;
};

/// A folder with a file of lines for each image, or a CSV or JSON Lines file.
Captions read_captions(const fs::path& path);

/// CUB's table of attributes by image or by class, or a folder that has one.
Captions read_attributes(const fs::path& path);

}  // namespace kshot
