#include "kshot/model/encoder.hpp"

#include <algorithm>

#include "kshot/model/backbone.hpp"

namespace kshot {
namespace {

/// The pack's features arrive as images of one pixel, with a channel for each feature.
class PackFeatures : public Encoder {
 public:
  size_t block_count() const override { return 0; }
  at::Tensor run_blocks(at::Tensor images, const Pass& /*pass*/, size_t /*first*/,
                        size_t /*last*/) const override {
    return images;
  }
  at::Tensor pool(const at::Tensor& maps) const override { return maps.flatten(1); }
};

}  // namespace

const EncoderPlan& encoder_plan(const Settings& settings) {
  static const EncoderPlan pack_features{
      .shape = [](const Settings& /*settings*/,
                  const InputShape& inputs) { return MapShape{1, 1, inputs.feature_size}; },
      .make = [](auto&&... /*unused*/) { return std::make_unique<PackFeatures>(); }};
  if (!settings[features_key].empty()) return pack_features;
  if (Registry<BackbonePlan>::all().contains(settings[backbone_key])) return convolutional_encoder();
  return Registry<EncoderPlan>::find("backbone", settings[backbone_key]);
}

std::vector<std::string> backbone_names() {
  std::vector<std::string> names;
  std::ranges::merge(Registry<BackbonePlan>::names(), Registry<EncoderPlan>::names(),
                     std::back_inserter(names));
  return names;
}

}  // namespace kshot
