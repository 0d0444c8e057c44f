#include "preprocess/regions/boxes.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace kshot {
namespace {

float intersection_over_union(const Box& a, const Box& b) {
  const float width = std::max(0.0F, std::min(a[2], b[2]) - std::max(a[0], b[0]));
  const float height = std::max(0.0F, std::min(a[3], b[3]) - std::max(a[1], b[1]));
  return width * height / (box_area(a) + box_area(b) - width * height);
}

}  // namespace

Box apply_deltas(const Box& box, const std::array<float, 4>& deltas) {
  const float largest_log_scale = std::log(1000.0F / 16);
  Box moved{};
  for (const int axis : {0, 1}) {
    const float side = box[axis + 2] - box[axis];
    const float centre = deltas[axis] * side + (box[axis] + side / 2);
    const float new_side = std::exp(std::min(deltas[axis + 2], largest_log_scale)) * side;
    moved[axis] = centre - new_side / 2;
    moved[axis + 2] = centre + new_side / 2;
  }
  return moved;
}

Box clip_box(const Box& box, PictureSize picture) {
  const auto x = [&](float value) { return std::clamp(value, 0.0F, static_cast<float>(picture.width)); };
  const auto y = [&](float value) { return std::clamp(value, 0.0F, static_cast<float>(picture.height)); };
  return {x(box[0]), y(box[1]), x(box[2]), y(box[3])};
}

bool has_sides_of(const Box& box, float shortest) {
  return box[2] - box[0] >= shortest && box[3] - box[1] >= shortest;
}

float box_area(const Box& box) { return (box[2] - box[0]) * (box[3] - box[1]); }

std::vector<Candidate> suppress_overlaps(std::vector<Candidate> candidates, float overlap, int64_t limit) {
  std::ranges::stable_sort(candidates, std::greater{}, &Candidate::score);
  std::vector<Candidate> kept;
  std::map<int32_t, std::vector<Box>> kept_by_group;
  for (const Candidate& candidate : candidates) {
    if (std::ssize(kept) == limit) break;
    std::vector<Box>& better = kept_by_group[candidate.group];
    const auto covers = [&](const Box& box) { return intersection_over_union(box, candidate.box) > overlap; };
    if (std::ranges::any_of(better, covers)) continue;
    better.push_back(candidate.box);
    kept.push_back(candidate);
  }
  return kept;
}

}  // namespace kshot
