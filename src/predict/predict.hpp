#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "comm/world.hpp"

namespace kshot {

struct PredictRequest {
  std::filesystem::path run;
  /// A folder of images for each class.
  std::filesystem::path support;
  /// The images to label, or folders of them.
  std::vector<std::filesystem::path> queries;
  /// Each is needed only by a model that reads what it gives.
  std::filesystem::path glove;
  std::filesystem::path captions;
  std::filesystem::path detector;
  std::string device = "auto";
  /// Pass over the images that can't be read.
  bool skip_bad = false;
  /// How many bits of a 16-bit image are in use. By default, as many as in the pack that the run trained on.
  std::optional<int> bits;
};

struct Predictions {
  std::vector<std::string> classes;
  std::vector<std::string> images;
  /// For each image, the softmax of its logits over the classes.
  std::vector<std::vector<float>> scores;
  /// The images that could not be read.
  std::vector<std::string> skipped;
  /// An image's scores may depend on the other images.
  bool transductive = false;
};

Predictions predict(const PredictRequest& request, const World& world);

}  // namespace kshot
