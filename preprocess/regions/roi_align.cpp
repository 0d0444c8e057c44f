#include "preprocess/regions/roi_align.hpp"

#include <cmath>

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

namespace kshot {
namespace {

constexpr int roi_levels = 4;
constexpr int64_t samples_per_side = 2;
/// Along one axis, each of a bin's samples lies between two cells.
constexpr int64_t taps_per_side = 2 * samples_per_side;
constexpr int64_t taps_per_bin = taps_per_side * taps_per_side;

struct Tap {
  int64_t cell = 0;
  float weight = 0;
};

using AxisTaps = std::array<std::array<Tap, taps_per_side>, roi_side>;

/// Eq. 1 of Lin et al.: a box of 224 pixels belongs to the level with stride 16.
int roi_level(const Roi& roi) {
  const float level = std::floor(4 + std::log2(std::sqrt(box_area(roi.box)) / 224) + 1e-6F) - 2;
  return static_cast<int>(std::clamp<float>(level, 0, roi_levels - 1));
}

/// `first` and `last` are in cells, and within the map.
AxisTaps axis_taps(float first, float last, int64_t cells) {
  const float bin_size = std::max(last - first, 1.0F) / roi_side;
  AxisTaps taps;
  for (int64_t bin = 0; bin < roi_side; ++bin) {
    for (int64_t sample = 0; sample < samples_per_side; ++sample) {
      const float position = first + static_cast<float>(bin) * bin_size +
                             (static_cast<float>(sample) + 0.5F) * bin_size / samples_per_side;
      const int64_t low = std::min(static_cast<int64_t>(position), cells - 1);
      const int64_t high = std::min(low + 1, cells - 1);
      const float fraction = high > low ? position - static_cast<float>(low) : 0;
      const float share = position > static_cast<float>(cells) ? 0 : 1.0F / samples_per_side;
      taps[bin][2 * sample] = {low, share * (1 - fraction)};
      taps[bin][2 * sample + 1] = {high, share * fraction};
    }
  }
  return taps;
}

void fill_taps(const Roi& roi, float scale, PictureSize cells, int32_t* positions, float* weights) {
  const AxisTaps rows = axis_taps(roi.box[1] * scale, roi.box[3] * scale, cells.height);
  const AxisTaps columns = axis_taps(roi.box[0] * scale, roi.box[2] * scale, cells.width);
  for (int64_t bin = 0; bin < roi_side * roi_side; ++bin) {
    for (const Tap& row : rows[bin / roi_side]) {
      for (const Tap& column : columns[bin % roi_side]) {
        *positions++ =
            static_cast<int32_t>((roi.image * cells.height + row.cell) * cells.width + column.cell);
        *weights++ = row.weight * column.weight;
      }
    }
  }
}

/// A bin is a weighted sum of 16 rows of the flattened map, which is an embedding bag on any device.
at::Tensor pool_level(const at::Tensor& maps, int level, std::span<const Roi> rois) {
  constexpr int64_t taps_per_roi = roi_side * roi_side * taps_per_bin;
  const at::Tensor positions = at::empty({std::ssize(rois) * taps_per_roi}, at::kInt);
  const at::Tensor weights = at::empty_like(positions, at::kFloat);
  const PictureSize cells{maps.size(1), maps.size(2)};
  at::parallel_for(0, std::ssize(rois), 64, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      fill_taps(rois[i], 1.0F / static_cast<float>(4 << level), cells,
                positions.data_ptr<int32_t>() + i * taps_per_roi,
                weights.data_ptr<float>() + i * taps_per_roi);
    }
  });
  const at::Tensor starts = at::arange(0, positions.numel(), taps_per_bin, maps.options().dtype(at::kInt));
  constexpr int64_t sum_mode = 0;
  const auto bags = at::embedding_bag(maps.flatten(0, 2), positions.to(maps.device()), starts, false,
                                      sum_mode, false, weights.to(maps.device()));
  return std::get<0>(bags).view({-1, roi_side, roi_side, maps.size(3)});
}

}  // namespace

at::Tensor roi_align(const Pyramid& pyramid, std::vector<Roi>& rois) {
  std::ranges::stable_sort(rois, {}, roi_level);
  std::vector<at::Tensor> pooled;
  for (int level = 0; level < roi_levels; ++level) {
    const auto own = std::ranges::equal_range(rois, level, {}, roi_level);
    if (!own.empty()) pooled.push_back(pool_level(pyramid[level], level, own));
  }
  return at::cat(pooled);
}

}  // namespace kshot
