#pragma once

// Winograd's F(4×4, 3×3) (Lavin and Gray 2016). A 4×4 tile of a convolution's output is
//   Aᵀ [(G w Gᵀ) ⊙ (Bᵀ x B)] A
// for a filter w and the 6×6 patch x around the tile: 36 multiplications in place of 144.

#include <cstdint>

namespace kshot {

constexpr int winograd_tile = 4;
constexpr int winograd_patch = 6;
constexpr int winograd_positions = winograd_patch * winograd_patch;

enum class WinogradTransform {
  from_patch,   ///< Bᵀ x B
  from_filter,  ///< G w Gᵀ
  to_tile,      ///< Aᵀ m A
  from_tile,    ///< A y Aᵀ, the transpose of to_tile
  to_filter,    ///< Gᵀ u G, the transpose of from_filter
};

/// Transforms one square of pixels, given row by row as the address of each pixel's channels, from or to 36
/// runs of channels that lie `position_step` apart. `channels` is a multiple of 16.
void winograd_transform(WinogradTransform transform, float* const* pixels, float* transformed,
                        int64_t position_step, int channels);

}  // namespace kshot
