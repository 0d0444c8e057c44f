// The ResNet-12 of TADAM (Oreshkin et al. 2018), and the wider one of Lee et al. 2019.

#include <array>

#include <fmt/format.h>

#include "kshot/model/backbone.hpp"

namespace kshot {
namespace {

std::vector<BlockPlan> resnet12_blocks(const std::array<int64_t, backbone_stages>& widths) {
  std::vector<BlockPlan> blocks;
  int64_t inputs = 3;
  for (const int64_t width : widths) {
    const auto stage = static_cast<int64_t>(blocks.size());
    const std::string name = fmt::format("block{}", stage + 1);
    blocks.push_back({
        .stage = stage,
        .main = {{name + ".conv1", name + ".bn1", {inputs, width, 3, 1, Activation::swish}},
                 {name + ".conv2", name + ".bn2", {width, width, 3, 1, Activation::swish}},
                 {name + ".conv3", name + ".bn3", {width, width, 3, 1, Activation::swish, true}}},
        .residual = true,
        .shortcut = {{name + ".downsample.0", name + ".downsample.1", {inputs, width, 1}}},
    });
    inputs = width;
  }
  return blocks;
}

const Registry<BackbonePlan> resnet12{"resnet12", {[] { return resnet12_blocks({64, 128, 256, 512}); }}};
const Registry<BackbonePlan> resnet12_wide{"resnet12-wide",
                                           {[] { return resnet12_blocks({64, 160, 320, 640}); }}};

}  // namespace
}  // namespace kshot
