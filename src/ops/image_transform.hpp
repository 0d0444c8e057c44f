#pragma once

#include <array>
#include <cstdint>

namespace kshot {

/// One image's augmentation. The defaults change nothing.
struct ImageTransform {
  /// Whole pixels. Output (y, x) reads input (y + shift_y, x' + shift_x), reflected at the borders, where x'
  /// is x, or W - 1 - x if flip is 1.
  float shift_y = 0;
  float shift_x = 0;
  float flip = 0;
  /// On values v in [0, 1], in this order: v·brightness; 0.5 + (v - 0.5)·contrast; grey + (v -
  /// grey)·saturation with grey = 0.299 R + 0.587 G + 0.114 B; then clamped to [0, 1].
  float brightness = 1;
  float contrast = 1;
  float saturation = 1;
  /// The result is then turned anticlockwise by this many quarters, from 0 to 3. An image that is not square
  /// keeps its shape, and an odd turn stretches it.
  float rotations = 0;
};

constexpr int64_t image_transform_floats = sizeof(ImageTransform) / sizeof(float);

struct PixelStatistics {
  std::array<float, 3> mean;
  std::array<float, 3> deviation;
};

/// ImageNet's, which torchvision's and timm's weights expect. Training from scratch is indifferent to them.
constexpr PixelStatistics imagenet_statistics{{0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}};

}  // namespace kshot
