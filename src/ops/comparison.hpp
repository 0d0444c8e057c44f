#pragma once

#include <string>
#include <vector>

#include "ops/conv_layer.hpp"
#include "ops/self_check.hpp"

namespace kshot {

struct LayerShape {
  int64_t groups = 2;
  int64_t group_images = 3;
  int64_t height = 7;
  int64_t width = 9;
  int64_t inputs = 32;
  int64_t outputs = 32;
  int64_t kernel = 3;
  int64_t stride = 1;
  int64_t statistics_images = 0;
  Activation activation = Activation::swish;
  bool pool = false;
  bool film = false;
  bool residual = false;
  bool running_statistics = false;
  bool images_need_gradient = true;
  at::ScalarType type = at::kFloat;
};

/// A layer and its input, filled with seeded random values.
struct LayerSample {
  LayerSample(const LayerShape& shape, uint64_t seed, c10::Device device);

  at::Tensor images;
  ConvLayer layer;
};

using LayerTensors = std::vector<std::pair<std::string, at::Tensor>>;

/// The layer's outputs, and every gradient of a fixed weighting of its images.
LayerTensors layer_results(const LayerSample& sample, Kernels kernels);

double relative_distance(const at::Tensor& actual, const at::Tensor& expected);

/// One check for each of the layer's results.
std::vector<KernelCheck> compare_layer(const LayerShape& shape, uint64_t seed, c10::Device device);

KernelCheck compare_prepared_images(int64_t height, int64_t width, uint64_t seed, c10::Device device);

}  // namespace kshot
