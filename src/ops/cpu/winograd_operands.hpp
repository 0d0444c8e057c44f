#pragma once

#include <array>
#include <vector>

#include <ATen/core/Tensor.h>

#include "winograd_transforms.hpp"

namespace kshot {

/// Where tiles fall along one side of images that are laid end to end.
struct TileAxis {
  int size, images;
  /// From one image's start to the next. A whole number of tiles keeps the images apart; any other period
  /// leaves a line of zeros between them, and lets a tile span two.
  int period;

  int tiles() const { return ((images - 1) * period + size + winograd_tile - 1) / winograd_tile; }
  /// For each line of a tile's patch, its image · image_step + its place · line_step, or else a negative
  /// number.
  std::array<int64_t, winograd_patch> offsets(int tile, int64_t image_step, int64_t line_step) const;
};

/// Images [N, H, W, C], seen as a sequence of 4×4 tiles.
class TiledImages {
 public:
  /// If they `share_tiles`, fewer tiles are wasted at ragged edges, but an image's rounding depends on its
  /// neighbours.
  TiledImages(const at::Tensor& images, bool share_tiles);

  int64_t tiles() const { return int64_t{rows_.tiles()} * columns_.tiles(); }
  int channels() const { return channels_; }
  /// Reads or writes one tile. Pixels outside the image read as zero, and are not written.
  void transform(WinogradTransform transform, int64_t tile, float* transformed, int64_t position_step) const;

 private:
  float* data_;
  int channels_;
  TileAxis rows_, columns_;
  std::vector<float> zeros_;
};

/// `copies` of 36 matrices. Their steps avoid powers of two, which would share a few cache sets.
class WinogradMatrices {
 public:
  WinogradMatrices(int64_t copies, int64_t rows, int row_step);

  float* at(int64_t copy, int position, int64_t row = 0) const {
    return data_ + (copy * winograd_positions + position) * position_step_ + row * row_step_;
  }
  int row_step() const { return row_step_; }
  int64_t position_step() const { return position_step_; }

 private:
  int row_step_;
  int64_t position_step_;
  at::Tensor storage_;
  float* data_;
};

/// Transformed filters: at each position a [depth, columns] matrix, cut into contiguous panels of columns.
class WinogradFilters {
 public:
  WinogradFilters(int copies, int depth, int columns);
  /// The filters that take a convolution's input to its output.
  static WinogradFilters forward(const at::Tensor& weight);
  /// The filters that take the output's gradient to the input's: turned by half a turn, with the channels
  /// swapped.
  static WinogradFilters backward(const at::Tensor& weight);
  /// Sums the copies of the backward filters' gradient, and gives the weight's.
  at::Tensor weight_gradient() const;

  int panels() const { return columns_ / panel_width(); }
  int panel_width() const { return matrices_.row_step(); }
  float* panel(int copy, int position, int panel) const {
    return matrices_.at(copy, position, int64_t{panel} * depth_);
  }

 private:
  /// Transforms between one row of the first copy and `weight` [depth, 3, 3, columns], with the taps
  /// reversed.
  void transform_turned(WinogradTransform transform, float* weight, int row) const;

  int copies_, depth_, columns_;
  WinogradMatrices matrices_;
};

}  // namespace kshot
