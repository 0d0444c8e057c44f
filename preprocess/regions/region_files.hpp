#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace kshot {

/// One image's regions as another program saved them.
struct SavedRegions {
  int32_t height = 0;
  int32_t width = 0;
  /// [count, 4] and [count, D].
  std::vector<float> boxes;
  std::vector<float> features;
  /// [count] each, or both empty.
  std::vector<float> scores;
  std::vector<int32_t> labels;

  bool operator==(const SavedRegions&) const = default;
  int64_t count() const { return std::ssize(boxes) / 4; }
  int64_t feature_size() const { return boxes.empty() ? 0 : std::ssize(features) / count(); }
};

struct RegionRecord {
  /// As the file names it.
  std::string image;
  /// The file, and the line in it.
  std::string place;
  /// Thread-safe. Its InputErrors give only the cause.
  std::function<SavedRegions()> read;
};

/// The rows of a table in bottom-up attention's or LXMERT's layout.
std::vector<RegionRecord> list_region_table(const std::filesystem::path& path);

/// The .npz files below a folder, each named after its image.
std::vector<RegionRecord> list_region_arrays(const std::filesystem::path& folder);

}  // namespace kshot
