#include "data/augment.hpp"

#include "kshot/core/method.hpp"

namespace kshot {
namespace {

const Owner with_augmentation =
    when_all({with_pixels(), when_any({with_episodes(), when_on("pretrain.epochs")})});

const Key<bool> crop_key{"augment.crop",
                         true,
                         Stage::pretrain,
                         "shift training images by up to an eighth of a side",
                         {.owner = with_augmentation}};
const Key<bool> flip_key{"augment.flip",
                         true,
                         Stage::pretrain,
                         "mirror half of the training images",
                         {.owner = with_augmentation}};
const Key<double> jitter_key{"augment.jitter",
                             0,
                             Stage::pretrain,
                             "change brightness, contrast and saturation by up to this fraction",
                             {.min = 0, .max = 1, .owner = with_augmentation}};

}  // namespace

Augmentation::Augmentation(const Settings& settings, int64_t height, int64_t width)
    : reach_y_(settings[crop_key] ? height / 8 : 0),
      reach_x_(settings[crop_key] ? width / 8 : 0),
      flip_(settings[flip_key]),
      jitter_(settings[jitter_key]) {}

void Augmentation::draw(Random random, int64_t count, std::vector<ImageTransform>& transforms) const {
  const auto shift = [&](int64_t reach) { return static_cast<float>(random.below(2 * reach + 1) - reach); };
  const auto factor = [&] { return static_cast<float>(random.uniform(1 - jitter_, 1 + jitter_)); };
  for (int64_t i = 0; i < count; ++i) {
    transforms.push_back({.shift_y = shift(reach_y_),
                          .shift_x = shift(reach_x_),
                          .flip = static_cast<float>(random.below(flip_ ? 2 : 1)),
                          .brightness = factor(),
                          .contrast = factor(),
                          .saturation = factor()});
  }
}

std::vector<int64_t> rotate_some(std::vector<ImageTransform>& transforms, int64_t seed, int64_t first) {
  std::vector<int64_t> rotations;
  for (auto& transform : transforms) {
    Random random(seed, "turns", first + std::ssize(rotations));
    rotations.push_back(random.below(2) == 0 ? 0 : random.below(4));
    transform.rotations = static_cast<float>(rotations.back());
  }
  return rotations;
}

}  // namespace kshot
