#include "preprocess/regions/feature_pyramid.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "kshot/ops/layout.hpp"

namespace kshot {
namespace {

constexpr int64_t stem_channels = 64;
constexpr std::array<int, 4> resnet50_blocks{3, 4, 6, 3};

at::Tensor doubled_in_size(const at::Tensor& maps) {
  return maps.unsqueeze(2)
      .unsqueeze(4)
      .expand({-1, -1, 2, -1, 2, -1})
      .flatten(3, 4)
      .flatten(1, 2)
      .contiguous();
}

}  // namespace

FeaturePyramid::FeaturePyramid(const DetectorWeights& weights)
    : stem_(weights.conv("backbone.body.conv1", "backbone.body.bn1", {stem_channels, 3, 7, 2})) {
  for (int index = 0; index < std::ssize(resnet50_blocks); ++index)
    levels_.push_back(load_level(weights, index));
}

FeaturePyramid::Level FeaturePyramid::load_level(const DetectorWeights& weights, int index) {
  const int64_t narrow = stem_channels << index;
  const int64_t wide = 4 * narrow;
  const auto block_name = [&](int block) {
    return fmt::format("backbone.body.layer{}.{}.", index + 1, block);
  };
  Level level;
  // A deeper ResNet has further blocks, which must not be left out in silence.
  for (int block = 0; block < resnet50_blocks.at(index) || weights.has(block_name(block) + "conv1");
       ++block) {
    const auto conv = [&](const char* module, const char* norm, ConvShape shape) {
      return weights.conv(block_name(block) + module, block_name(block) + norm, shape);
    };
    const int64_t first_inputs = index == 0 ? stem_channels : wide / 2;
    const int64_t inputs = block == 0 ? first_inputs : wide;
    const int64_t stride = block == 0 && index > 0 ? 2 : 1;
    level.blocks.push_back({conv("conv1", "bn1", {narrow, inputs}),
                            conv("conv2", "bn2", {narrow, narrow, 3, stride}),
                            conv("conv3", "bn3", {wide, narrow})});
    if (block == 0)
      level.blocks.back().shortcut = conv("downsample.0", "downsample.1", {wide, inputs, 1, stride});
  }
  const auto pyramid_conv = [&](const char* list, ConvShape shape) {
    const std::string name = fmt::format("backbone.fpn.{}.{}.", list, index);
    return weights.conv(name + "0", name + "1", shape);
  };
  level.lateral = pyramid_conv("inner_blocks", {pyramid_channels, wide});
  level.output = pyramid_conv("layer_blocks", {pyramid_channels, pyramid_channels, 3});
  return level;
}

at::Tensor FeaturePyramid::Bottleneck::operator()(const at::Tensor& maps) const {
  const at::Tensor narrow = spatial(reduce(maps, Activation::relu), Activation::relu);
  return expand(narrow, Activation::relu, shortcut ? (*shortcut)(maps, Activation::none) : maps);
}

Pyramid FeaturePyramid::operator()(const at::Tensor& images) const {
  Pyramid pyramid;
  at::Tensor maps = overlapping_max_pool(stem_(images, Activation::relu));
  for (const Level& level : levels_) {
    for (const Bottleneck& block : level.blocks) maps = block(maps);
    pyramid.push_back(maps);
  }
  at::Tensor top_down;
  for (size_t i = levels_.size(); i-- > 0;) {
    if (top_down.defined()) top_down = doubled_in_size(top_down);
    top_down = levels_[i].lateral(pyramid[i], Activation::none, top_down);
    pyramid[i] = levels_[i].output(top_down, Activation::none);
  }
  pyramid.push_back(pyramid.back().slice(1, 0, std::nullopt, 2).slice(2, 0, std::nullopt, 2).contiguous());
  return pyramid;
}

}  // namespace kshot
