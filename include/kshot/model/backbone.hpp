#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kshot/model/encoder.hpp"
#include "kshot/model/layers.hpp"

namespace kshot {

/// A block as a backbone describes it. Names are those of the weights, after "backbone.".
struct BlockPlan {
  struct Unit {
    std::string conv_name;
    std::string norm_name;
    ConvUnit::Shape shape;
  };

  /// From 0 to 3.
  int64_t stage = 0;
  std::vector<Unit> main;
  /// The last unit adds the block's input: through `shortcut`, if there is one.
  bool residual = false;
  std::optional<Unit> shortcut;
  /// The block ends in ResNet's 3×3 max pooling of stride 2.
  bool overlapping_pool = false;
};

/// A convolutional backbone is one file with `const Registry<BackbonePlan> plan{"name", {...}};`.
struct BackbonePlan {
  std::function<std::vector<BlockPlan>()> blocks;
  /// Its features are its last map's average, not the whole map.
  bool averages = true;
};

/// Builds whichever of those backbone.name names.
const EncoderPlan& convolutional_encoder();

}  // namespace kshot
