#include <fmt/ranges.h>

#include "core/files.hpp"
#include "formats/archive.hpp"
#include "formats/npy.hpp"
#include "formats/text.hpp"
#include "kshot/core/error.hpp"
#include "preprocess/regions/region_files.hpp"

namespace kshot {
namespace {

int32_t picture_side(const NamedArrays& arrays, const std::string& name) {
  const auto found = arrays.find(name);
  return found == arrays.end() || element_count(found->second.shape) != 1
             ? 0
             : found->second.values<int32_t>()[0];
}

SavedRegions read_region_arrays(const fs::path& path) {
  const NamedArrays arrays = read_npz(path);
  if (!arrays.contains("x") || !arrays.contains("bbox"))
    throw InputError("it needs the arrays 'x' and 'bbox'");
  const NdArray& boxes = arrays.at("bbox");
  NdArray features = arrays.at("x");
  const bool is_table = boxes.shape.size() == 2 && features.shape.size() == 2;
  // Some extractors save one column for each box.
  if (is_table && features.shape[0] != boxes.shape[0] && features.shape[1] == boxes.shape[0]) {
    features = strided_array(features.type, {features.shape[1], features.shape[0]}, {1, features.shape[1]}, 0,
                             features.data);
  }
  if (!is_table || boxes.shape[1] != 4 || features.shape[0] != boxes.shape[0] || features.shape[1] == 0) {
    throw InputError("'bbox' is {} and 'x' is {}, but they must be [boxes, 4] and [boxes, D]", boxes.shape,
                     features.shape);
  }
  return {.height = picture_side(arrays, "image_h"),
          .width = picture_side(arrays, "image_w"),
          .boxes = boxes.values<float>(),
          .features = features.values<float>()};
}

}  // namespace

std::vector<RegionRecord> list_region_arrays(const fs::path& folder) {
  std::vector<RegionRecord> records;
  for (const auto& entry :
       fs::recursive_directory_iterator(folder, fs::directory_options::follow_directory_symlink)) {
    fs::path name = entry.path().lexically_relative(folder);
    if (lower_case(name.extension().string()) != ".npz" || is_clutter(name)) continue;
    records.push_back({name.replace_extension().string(), entry.path().string(),
                       [path = entry.path()] { return read_region_arrays(path); }});
  }
  if (records.empty())
    throw InputError("{} holds no .npz files; name each table in it with its own --from", folder.string());
  std::ranges::sort(records, {}, &RegionRecord::image);
  return records;
}

}  // namespace kshot
