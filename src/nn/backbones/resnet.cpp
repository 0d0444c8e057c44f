// ResNet-18 and -34 (He et al. 2016), with the weight names of torchvision and timm.

#include <array>

#include <fmt/format.h>

#include "kshot/model/backbone.hpp"

namespace kshot {
namespace {

BlockPlan basic_block(int64_t stage, int64_t position, int64_t inputs, int64_t width) {
  const std::string name = fmt::format("layer{}.{}", stage + 1, position);
  const int64_t stride = inputs == width ? 1 : 2;
  BlockPlan block{.stage = stage,
                  .main = {{name + ".conv1", name + ".bn1", {inputs, width, 3, stride, Activation::relu}},
                           {name + ".conv2", name + ".bn2", {width, width, 3, 1, Activation::relu}}},
                  .residual = true};
  if (stride > 1)
    block.shortcut = {name + ".downsample.0", name + ".downsample.1", {inputs, width, 1, stride}};
  return block;
}

std::vector<BlockPlan> resnet_blocks(const std::array<int64_t, backbone_stages>& depths) {
  constexpr int64_t stem_width = 64;
  std::vector<BlockPlan> blocks{
      {.main = {{"conv1", "bn1", {3, stem_width, 7, 2, Activation::relu}}}, .overlapping_pool = true}};
  for (int64_t stage = 0; stage < backbone_stages; ++stage) {
    for (int64_t position = 0; position < depths.at(stage); ++position) {
      blocks.push_back(
          basic_block(stage, position, blocks.back().main.back().shape.outputs, stem_width << stage));
    }
  }
  return blocks;
}

const Registry<BackbonePlan> resnet18{"resnet18", {[] { return resnet_blocks({2, 2, 2, 2}); }}};
const Registry<BackbonePlan> resnet34{"resnet34", {[] { return resnet_blocks({3, 4, 6, 3}); }}};

}  // namespace
}  // namespace kshot
