#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kshot/core/settings.hpp"
#include "kshot/model/layers.hpp"

namespace kshot {

constexpr int64_t backbone_stages = 4;

inline const Key<std::string> backbone_init_key{
    "backbone.init",
    "",
    Stage::pretrain,
    "start from this run's folder, or from torchvision's or timm's weights file",
    {.names_file = true}};

struct MapShape {
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;

  int64_t size() const { return height * width * channels; }
};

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

/// A backbone is one file with `const Registry<BackbonePlan> plan{"name", {...}};`.
struct BackbonePlan {
  std::function<std::vector<BlockPlan>()> blocks;
  /// Its features are its last map's average, not the whole map.
  bool averages = true;
};

/// The shape of the features for images of this size. Throws an InputError if they are too small.
MapShape feature_shape(const Settings& settings, int64_t height, int64_t width);

/// The embedding f of both papers.
class Backbone {
 public:
  struct Block {
    std::vector<ConvUnit> main;
    bool residual;
    std::optional<ConvUnit> shortcut;
    bool overlapping_pool;

    at::Tensor operator()(const at::Tensor& input, const Pass& pass) const;
  };

  Backbone(Parameters& parameters, const Settings& settings);

  /// Images [N, H, W, 3], or the input of block `first`, to fp32 features [N, D].
  at::Tensor operator()(const at::Tensor& images, const Pass& pass, size_t first = 0) const;
  /// Blocks [first, last) alone.
  at::Tensor run_blocks(at::Tensor images, const Pass& pass, size_t first, size_t last) const;
  const std::vector<Block>& blocks() const { return blocks_; }

 private:
  std::vector<Block> blocks_;
  bool averages_;
};

}  // namespace kshot
