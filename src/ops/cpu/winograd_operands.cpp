#include "winograd_operands.hpp"

#include <array>
#include <limits>
#include <numeric>

#include <ATen/ATen.h>

#include "transpose.hpp"
#include "workers.hpp"

namespace kshot {
namespace {

constexpr int filter_taps = 9;
/// Four AVX-512 vectors: what a matrix product holds in registers.
constexpr int widest_panel = 64;

TileAxis tile_axis(int size, int images, bool share_tiles) {
  const int apart = (size + winograd_tile - 1) / winograd_tile * winograd_tile;
  return {size, images, share_tiles ? std::min(apart, size + 1) : apart};
}

/// Tiles that span images side by side only help if the images fill their rows.
int images_abreast(const at::Tensor& images, bool share_tiles) {
  return share_tiles && images.size(2) % winograd_tile != 0 ? std::gcd(images.size(0), winograd_tile) : 1;
}

}  // namespace

std::array<int64_t, winograd_patch> TileAxis::offsets(int tile, int64_t image_step, int64_t line_step) const {
  auto [image, line] = std::div(tile * winograd_tile, period);
  --line;
  std::array<int64_t, winograd_patch> result;
  for (int64_t& offset : result) {
    const bool inside = line >= 0 && line < size && image < images;
    offset = inside ? image * image_step + line * line_step : std::numeric_limits<int64_t>::min() / 2;
    if (++line == period && period % winograd_tile != 0) {
      line = 0;
      ++image;
    }
  }
  return result;
}

TiledImages::TiledImages(const at::Tensor& images, bool share_tiles)
    : data_(images.data_ptr<float>()),
      channels_(images.size(3)),
      rows_(tile_axis(images.size(1), images.size(0) / images_abreast(images, share_tiles), share_tiles)),
      columns_(tile_axis(images.size(2), images_abreast(images, share_tiles), share_tiles)),
      zeros_(channels_) {}

void TiledImages::transform(WinogradTransform transform, int64_t tile, float* transformed,
                            int64_t position_step) const {
  const int64_t row_step = int64_t{columns_.size} * channels_;
  const int64_t image_step = rows_.size * row_step;
  const auto rows = rows_.offsets(tile / columns_.tiles(), columns_.images * image_step, row_step);
  const auto columns = columns_.offsets(tile % columns_.tiles(), image_step, channels_);
  // A run of channels that has been read is free to take the pixels that nobody wants.
  float* outside = transform == WinogradTransform::to_tile ? transformed : const_cast<float*>(zeros_.data());
  const int margin = transform == WinogradTransform::from_patch ? 0 : 1;
  std::array<float*, winograd_positions> pixels;
  float** pixel = pixels.data();
  for (int y = margin; y < winograd_patch - margin; ++y) {
    for (int x = margin; x < winograd_patch - margin; ++x) {
      const int64_t offset = rows[y] + columns[x];
      *pixel++ = offset >= 0 ? data_ + offset : outside;
    }
  }
  winograd_transform(transform, pixels.data(), transformed, position_step, channels_);
}

WinogradMatrices::WinogradMatrices(int64_t copies, int64_t rows, int row_step)
    : row_step_(row_step),
      position_step_((rows * row_step) | line_floats),
      storage_(at::empty({copies * winograd_positions * position_step_}, at::kFloat)),
      data_(storage_.data_ptr<float>()) {}

WinogradFilters::WinogradFilters(int copies, int depth, int columns)
    : copies_(copies),
      depth_(depth),
      columns_(columns),
      matrices_(copies, int64_t{depth} * columns / std::gcd(columns, widest_panel),
                std::gcd(columns, widest_panel)) {}

WinogradFilters WinogradFilters::forward(const at::Tensor& weight) {
  WinogradFilters filters(1, weight.size(1), weight.size(0));
  const int width = filters.panel_width();
  const int64_t tap_size = int64_t{filters.depth_} * width;
  const at::Tensor scratch = at::empty({worker_count(filters.panels()), filter_taps * tap_size}, at::kFloat);
  share_tasks(filters.panels(), [&](int worker, int64_t panel) {
    float* by_tap = scratch.data_ptr<float>() + worker * scratch.stride(0);
    transpose_matrix(weight.data_ptr<float>() + panel * filter_taps * tap_size, filter_taps * filters.depth_,
                     width, filter_taps * filters.depth_, by_tap);
    std::array<float*, filter_taps> taps;
    for (int tap = 0; tap < filter_taps; ++tap) taps[tap] = by_tap + tap * tap_size;
    winograd_transform(WinogradTransform::from_filter, taps.data(), filters.panel(0, 0, panel),
                       filters.matrices_.position_step(), tap_size);
  });
  return filters;
}

WinogradFilters WinogradFilters::backward(const at::Tensor& weight) {
  WinogradFilters filters(1, weight.size(0), weight.size(1));
  float* values = weight.data_ptr<float>();
  share_tasks(filters.depth_, [&](int, int64_t row) {
    filters.transform_turned(WinogradTransform::from_filter, values, row);
  });
  return filters;
}

at::Tensor WinogradFilters::weight_gradient() const {
  if (copies_ > 1) {
    share_tasks(winograd_positions, [&](int, int64_t position) {
      float* total = matrices_.at(0, position);
      for (int copy = 1; copy < copies_; ++copy) {
        const float* part = matrices_.at(copy, position);
#pragma omp simd
        for (int i = 0; i < depth_ * columns_; ++i) total[i] += part[i];
      }
    });
  }
  at::Tensor gradient = at::empty({depth_, columns_, 3, 3}, at::kFloat, at::MemoryFormat::ChannelsLast);
  float* values = gradient.data_ptr<float>();
  share_tasks(depth_, [&](int, int64_t row) { transform_turned(WinogradTransform::to_filter, values, row); });
  return gradient;
}

void WinogradFilters::transform_turned(WinogradTransform transform, float* weight, int row) const {
  for (int index = 0; index < panels(); ++index) {
    std::array<float*, filter_taps> taps;
    for (int tap = 0; tap < filter_taps; ++tap) {
      taps[filter_taps - 1 - tap] =
          weight + (int64_t{row} * filter_taps + tap) * columns_ + index * panel_width();
    }
    winograd_transform(transform, taps.data(), panel(0, 0, index) + row * panel_width(),
                       matrices_.position_step(), panel_width());
  }
}

}  // namespace kshot
