#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "core/files.hpp"
#include "formats/pickle.hpp"
#include "preprocess/sources/image_source.hpp"

namespace kshot {

/// A mapped file that holds many images. Copies are cheap.
class ArrayFile {
 public:
  explicit ArrayFile(const fs::path& path)
      : path_(std::make_shared<fs::path>(path)), bytes_(SharedBytes::mapped(path)) {}

  const SharedBytes& bytes() const { return bytes_; }
  /// Its InputErrors don't name the file.
  std::unique_ptr<Pickle> unpickle() const;
  /// Reads a part of bytes() from the file, since one touch of the mapping can add megabytes to the process's
  /// memory. Bytes from elsewhere are just copied.
  std::string copy_of(std::string_view part) const;

 private:
  std::shared_ptr<const fs::path> path_;
  SharedBytes bytes_;
};

enum class PixelOrder { rgb, bgr, planes };

/// Square or oblong pictures that lie one after another, perhaps each behind a few other bytes.
struct PixelRows {
  /// From an N×H×W×3 or N×3×H×W array of bytes, or CIFAR's N×3072.
  static PixelRows of(const NdArray& array);

  RgbImage image(const ArrayFile& file, int64_t row) const;

  SharedBytes bytes;
  int64_t count = 0;
  int64_t height = 0;
  int64_t width = 0;
  PixelOrder order = PixelOrder::rgb;
  int64_t prefix_bytes = 0;
};

/// "train/000012", so that the order of the ids is that of the rows.
std::string row_id(const fs::path& file, int64_t row);

/// The images of all the rows, in order, with ids after `name`.
std::vector<SourceImage> row_images(const fs::path& name, const ArrayFile& file, PixelRows rows);

/// Adds each image to the class of its label. Throws an InputError, which doesn't name the file, if the
/// labels don't fit.
void add_labelled_images(std::vector<SourceImage> images, const std::vector<int64_t>& labels,
                         const std::map<int64_t, std::string>& class_ids, const std::string& split,
                         Dataset& dataset);

/// Ids such as "val-007", for a file that doesn't name its classes.
std::map<int64_t, std::string> numbered_classes(const std::vector<int64_t>& labels, const std::string& split);
std::map<int64_t, std::string> by_position(const std::vector<std::string>& names);

}  // namespace kshot
