#include <cmath>

#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "preprocess/sources/cub_tables.hpp"
#include "preprocess/sources/image_lists.hpp"

namespace kshot {
namespace {

/// By image number. The file has each box's left, top, width and height.
std::map<int64_t, PixelBox> read_cub_boxes(const fs::path& path) {
  std::map<int64_t, PixelBox> boxes;
  read_number_rows(path, 5, 5, [&](const std::vector<double>& row) {
    const auto whole = [&](size_t i) { return static_cast<int32_t>(std::lround(row[i])); };
    if (!boxes.emplace(whole(0), PixelBox{whole(1), whole(2), whole(3), whole(4)}).second)
      throw InputError("the image {} has a box already", whole(0));
  });
  return boxes;
}

}  // namespace

/// CUB-200-2011. Its train_test_split.txt divides each class's images, so it is of no use here.
bool read_cub(const Source& source, Dataset& dataset) {
  const auto folder = source.entry("images");
  const auto list = source.entry("images.txt");
  const auto box_file = source.entry("bounding_boxes.txt");
  if (!folder || !list || !box_file) return false;
  const auto boxes = source.options.crop ? read_cub_boxes(*box_file) : std::map<int64_t, PixelBox>();
  ImageList listed;
  for (const auto& [number, name] : read_numbered_names(*list)) {
    const auto parts = pieces_of(name, "/\\");
    listed.push_back({name, std::string(parts.size() > 1 ? parts.end()[-2] : ""), "",
                      fmt::format("images.txt number {}", number)});
    if (!source.options.crop) continue;
    if (!boxes.contains(number))
      throw InputError("{} has no box for the image {}, {}", box_file->string(), number, name);
    listed.back().box = boxes.at(number);
  }
  add_listed_images(listed, ImageFinder(source.within(*folder).images()), dataset);
  return true;
}

}  // namespace kshot
