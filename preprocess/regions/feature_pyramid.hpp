#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "preprocess/regions/detector_weights.hpp"

namespace kshot {

constexpr int64_t pyramid_channels = 256;
/// Images are padded to a multiple of this, so that each level is exactly half the size of the one before.
constexpr int64_t pyramid_alignment = 32;

/// Five maps [N, H / stride, W / stride, 256], with strides 4, 8, 16, 32 and 64.
using Pyramid = std::vector<at::Tensor>;

/// ResNet-50 with a feature pyramid network (Lin et al., CVPR 2017).
class FeaturePyramid {
 public:
  explicit FeaturePyramid(const DetectorWeights& weights);

  Pyramid operator()(const at::Tensor& images) const;

 private:
  struct Bottleneck {
    FrozenConv reduce;
    FrozenConv spatial;
    FrozenConv expand;
    std::optional<FrozenConv> shortcut;

    at::Tensor operator()(const at::Tensor& maps) const;
  };

  struct Level {
    std::vector<Bottleneck> blocks;
    FrozenConv lateral;
    FrozenConv output;
  };

  static Level load_level(const DetectorWeights& weights, int index);

  FrozenConv stem_;
  std::vector<Level> levels_;
};

}  // namespace kshot
