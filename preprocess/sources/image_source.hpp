#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "formats/image.hpp"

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

/// What the sources hold, as one table of image, class and split. No image has been decoded yet.
struct Dataset {
  SourceClass& add(const std::string& class_id, const std::string& split, SourceImage image);
  void add_loose(const std::vector<SourceImage>& images, std::string why);
  /// All of them. No classes remain.
  std::vector<SourceImage> take_images();
  /// Unless there are none.
  void note_skipped(std::string_view what, const std::vector<std::string>& names);

  std::map<std::string, SourceClass> classes;
  /// Each class's id as the sources first spell it, by its composed form.
  std::map<std::string, std::string> spellings;
  /// The images whose classes are unknown or in doubt. Unless --splits has tables of them, they are refused.
  std::vector<SourceImage> loose;
  std::string why_loose;
  /// Tables that give the same classes as the folders, and splits too.
  std::vector<std::filesystem::path> split_tables;
  /// Each source's folder, unpacked if it was an archive.
  std::vector<std::filesystem::path> folders;
  /// What the sources were read as.
  std::set<std::string> forms;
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
  /// Which level of folders has the classes, from 1. At 0, the only one that can.
  int64_t class_level = 0;
  /// The headings or numbers of a table's columns for the image, the class and perhaps the split.
  std::vector<std::string> columns;
  /// How many bits of a 16-bit image are in use.
  int bits = 16;
  /// If the source is an archive, how much further it and the archives in it may expand.
  std::shared_ptr<uint64_t> allowance;
};

/// Recognises each source's form and pools their classes. A class's images are in the order of their ids.
Dataset read_sources(const std::vector<std::filesystem::path>& sources, const SourceOptions& options);

}  // namespace kshot
