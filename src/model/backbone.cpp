#include "kshot/model/backbone.hpp"

#include <ATen/ATen.h>

#include "kshot/core/error.hpp"
#include "kshot/ops/layout.hpp"

namespace kshot {
namespace {

const Key<std::string> backbone_key{"backbone.name",
                                    "conv4",
                                    Stage::pretrain,
                                    "the network that embeds images",
                                    {.choices = Registry<BackbonePlan>::names}};
const Key<int64_t> frozen_stages_key{"backbone.frozen_stages",
                                     0,
                                     Stage::train,
                                     "keep the weights and statistics of the first stages",
                                     {.min = 0, .max = backbone_stages}};
const Key<int64_t> pooled_stages_key{"backbone.pooled_stages",
                                     backbone_stages,
                                     Stage::pretrain,
                                     "how many of the first stages end in their 2×2 pooling",
                                     {.min = 0, .max = backbone_stages}};
const Key<std::string> backbone_output_key{
    "backbone.output",
    "auto",
    Stage::pretrain,
    "the whole last map or its average; auto is the map for conv4 only",
    {.choices = one_of({"auto", "map", "average"})}};

const BackbonePlan& plan_of(const Settings& settings) {
  return Registry<BackbonePlan>::find("backbone", settings[backbone_key]);
}

bool averages_output(const Settings& settings) {
  const std::string output = settings[backbone_output_key];
  return output == "auto" ? plan_of(settings).averages : output == "average";
}

std::vector<BlockPlan> planned_blocks(const Settings& settings) {
  std::vector<BlockPlan> blocks = plan_of(settings).blocks();
  for (auto& block : blocks) {
    if (block.stage >= settings[pooled_stages_key]) block.main.back().shape.pool = false;
  }
  return blocks;
}

int64_t length_after(const BlockPlan& block, int64_t length) {
  for (const auto& unit : block.main) {
    length = (length + unit.shape.stride - 1) / unit.shape.stride / (unit.shape.pool ? 2 : 1);
  }
  return block.overlapping_pool ? (length + 1) / 2 : length;
}

}  // namespace

MapShape feature_shape(const Settings& settings, int64_t height, int64_t width) {
  MapShape map{height, width, 0};
  for (const auto& block : planned_blocks(settings)) {
    map = {length_after(block, map.height), length_after(block, map.width), block.main.back().shape.outputs};
  }
  if (map.size() == 0) {
    throw InputError("images of {}×{} are too small for {}; pack them with a larger --size", width, height,
                     settings[backbone_key]);
  }
  return averages_output(settings) ? MapShape{1, 1, map.channels} : map;
}

Backbone::Backbone(Parameters& parameters, const Settings& settings) : averages_(averages_output(settings)) {
  for (const auto& plan : planned_blocks(settings)) {
    const auto build = [&](const BlockPlan::Unit& unit) {
      return ConvUnit(parameters, "backbone." + unit.conv_name, "backbone." + unit.norm_name, unit.shape,
                      plan.stage < settings[frozen_stages_key]);
    };
    Block block{.residual = plan.residual, .overlapping_pool = plan.overlapping_pool};
    for (const auto& unit : plan.main) block.main.push_back(build(unit));
    if (plan.shortcut) block.shortcut = build(*plan.shortcut);
    blocks_.push_back(std::move(block));
  }
}

at::Tensor Backbone::Block::operator()(const at::Tensor& input, const Pass& pass) const {
  at::Tensor images = input;
  for (size_t i = 0; i + 1 < main.size(); ++i) images = main[i](images, pass);
  at::Tensor skipped;
  if (residual) skipped = shortcut ? (*shortcut)(input, pass) : input;
  images = main.back()(images, pass, skipped);
  return overlapping_pool ? overlapping_max_pool(images) : images;
}

at::Tensor Backbone::run_blocks(at::Tensor images, const Pass& pass, size_t first, size_t last) const {
  for (size_t i = first; i < last; ++i) images = blocks_[i](images, pass);
  return images;
}

at::Tensor Backbone::operator()(const at::Tensor& images, const Pass& pass, size_t first) const {
  const at::Tensor maps = run_blocks(images, pass, first, blocks_.size()).to(at::kFloat);
  return averages_ ? maps.mean({1, 2}) : maps.flatten(1);
}

}  // namespace kshot
