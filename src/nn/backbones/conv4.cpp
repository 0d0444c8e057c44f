// The four-block network of Vinyals et al. 2016.

#include <fmt/format.h>

#include "kshot/model/backbone.hpp"

namespace kshot {
namespace {

std::vector<BlockPlan> conv4_blocks() {
  constexpr int64_t width = 64;
  std::vector<BlockPlan> blocks;
  for (int64_t stage = 0; stage < backbone_stages; ++stage) {
    const std::string name = fmt::format("block{}", stage + 1);
    const ConvUnit::Shape shape{stage == 0 ? 3 : width, width, 3, 1, Activation::relu, true};
    blocks.push_back({.stage = stage, .main = {{name + ".conv1", name + ".bn1", shape}}});
  }
  return blocks;
}

const Registry<BackbonePlan> conv4{"conv4", {.blocks = conv4_blocks, .averages = false}};

}  // namespace
}  // namespace kshot
