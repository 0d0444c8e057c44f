#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/csv.hpp"
#include "preprocess/sources/image_index.hpp"
#include "preprocess/sources/source_forms.hpp"

namespace kshot {

/// A row of a table of images.
struct ListedImage {
  std::string name;
  std::string class_id;
  std::string split;
  /// The file and line that list it.
  std::string place;
  /// Empty where the id is all that the list gives.
  std::string class_name;
  /// The name of the folder that the table lies in.
  std::string folder;
  /// To crop to.
  std::optional<PixelBox> box;
};
using ImageList = std::vector<ListedImage>;

/// A table with columns for the image and its class, or a JSON list. Nothing if the file is neither.
std::optional<ImageList> read_image_list(const fs::path& path, const std::vector<std::string>& columns);
std::optional<ImageList> read_json_list(const fs::path& path, const std::string& split);
/// The cells under wanted_headings(), from a JSON object on each line.
std::optional<std::vector<CsvRow>> read_json_lines(const fs::path& path,
                                                   const std::vector<std::string>& columns);
/// For the image, the class and the split: those of --columns, or else the usual ones.
std::vector<ColumnNames> wanted_headings(const std::vector<std::string>& columns);
/// The rows of all the files, which must all be such tables if one of them is.
ImageList read_image_lists(const std::vector<fs::path>& files, const std::vector<std::string>& columns);

/// Finds the images that tables name.
struct ImageFinder {
  explicit ImageFinder(std::vector<SourceImage> available);

  /// Looks in the table's folder, in the folders of the row's split and class, and then anywhere.
  std::vector<int64_t> find(const ListedImage& row) const;

  std::vector<SourceImage> images;
  /// The images' ids without the folders that all of them share.
  std::vector<std::string> paths;
  ImageIndex index;
  /// For ILSVRC's <synset>_<number>.JPEG, each file's number and position, in order.
  std::map<std::string, std::vector<std::pair<int64_t, int64_t>>> by_synset;
};

/// The source's images, and those outside it whose paths the rows have.
std::vector<SourceImage> images_within_reach(const ImageList& rows, const Source& source);

/// Throws an InputError for all the rows whose images it can't find.
void add_listed_images(const ImageList& rows, const ImageFinder& finder, Dataset& dataset);

}  // namespace kshot
