#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "kshot/formats/image.hpp"

namespace kshot {

struct SourceImage {
  /// Its path within the source, or its file and row.
  std::string id;
  /// Thread-safe. Its InputErrors name the image.
  std::function<RgbImage()> load;
};

struct SourceClass {
  std::vector<SourceImage> images;
  /// The splits in which the source has it.
  std::set<std::string> splits;
  /// Empty where the id is all that the source gives.
  std::string name;
};

/// What the sources hold. No image has been decoded yet.
struct Dataset {
  SourceClass& add(const std::string& class_id, const std::string& split, SourceImage image);
  /// Unless there are none.
  void note_skipped(std::string_view what, const std::vector<std::string>& names);

  std::map<std::string, SourceClass> classes;
  /// How the sources spell each class's id, by its composed form. The first spelling is the id.
  std::map<std::string, std::vector<std::string>> spellings;
  /// The images of a source without class folders. Only a list can give them classes.
  std::vector<SourceImage> loose;
  /// Each source's folder, unpacked if it was an archive.
  std::vector<std::filesystem::path> folders;
  bool has_boxes = false;
  bool has_class_folders = false;
  /// What the user should be told: above all, what was left out.
  std::vector<std::string> notes;
};

/// The class level at which each image's own folder is its class, however deep that lies.
constexpr int64_t leaf_level = -1;

struct SourceOptions {
  /// An existing folder that outlives the dataset, to unpack archives in.
  std::filesystem::path scratch;
  /// Crops each image to its bounding box.
  bool crop = false;
  /// Which level of folders has the classes, from 1. At 0, the one in which most images lie.
  int64_t class_level = 0;
  /// If the source is an archive, how much further it and the archives in it may expand.
  std::shared_ptr<uint64_t> allowance;
};

/// Recognises each source's form and pools their classes. A class's images are in the order of their ids.
Dataset read_sources(const std::vector<std::filesystem::path>& sources, const SourceOptions& options);

}  // namespace kshot
