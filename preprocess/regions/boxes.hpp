#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "store/pack_regions.hpp"

namespace kshot {

struct PictureSize {
  int64_t height = 0;
  int64_t width = 0;

  auto operator<=>(const PictureSize&) const = default;
};

/// Moves a box's centre by `deltas`[0, 1] of its sides, and scales its sides by exp(`deltas`[2, 3]).
Box apply_deltas(const Box& box, const std::array<float, 4>& deltas);
Box clip_box(const Box& box, PictureSize picture);
bool has_sides_of(const Box& box, float shortest);
float box_area(const Box& box);

struct Candidate {
  Box box{};
  float score = 0;
  /// Only boxes of the same group suppress each other.
  int32_t group = 0;
  /// The row of the network's output that it came from.
  int64_t row = 0;
};

/// Greedy non-maximum suppression: the best `limit` candidates that no better one overlaps by more than
/// `overlap` (intersection over union), best first.
std::vector<Candidate> suppress_overlaps(std::vector<Candidate> candidates, float overlap, int64_t limit);

}  // namespace kshot
