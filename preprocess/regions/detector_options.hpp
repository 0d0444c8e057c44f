#pragma once

#include <cstdint>
#include <optional>

namespace kshot {

constexpr int64_t detector_feature_size = 1024;

struct DetectorOptions {
  int64_t max_boxes = 36;
  double min_score = 0.05;
  /// A picture is resized so that its shorter side is this, unless the longer would then exceed max_size().
  int64_t min_size = 800;
  /// Batch norm's. Without one, that of torchvision's published weights of the same kind.
  std::optional<double> epsilon;

  int64_t max_size() const { return min_size * 1333 / 800; }
};

}  // namespace kshot
