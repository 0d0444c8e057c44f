#pragma once

#include <cstdint>
#include <vector>

#include "preprocess/regions/boxes.hpp"
#include "preprocess/regions/feature_pyramid.hpp"

namespace kshot {

constexpr int64_t roi_side = 7;

struct Roi {
  int64_t image = 0;
  Box box{};
};

/// RoIAlign (He et al., ICCV 2017) from the level that suits each box's size. Puts `rois` in order of level,
/// and gives [rois, 7, 7, C] in that order. There must be at least one.
at::Tensor roi_align(const Pyramid& pyramid, std::vector<Roi>& rois);

}  // namespace kshot
