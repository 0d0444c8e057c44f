#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "kshot/formats/image.hpp"

namespace kshot {
namespace {

/// Weights are fixed-point numbers, so every machine gives the same pixels.
constexpr int32_t unit_weight = 1 << 22;

/// The consecutive input pixels that one output pixel is a weighted mean of.
struct Taps {
  int64_t first = 0;
  std::vector<int32_t> weights;
};

/// Keys' cubic kernel with a = -1/2.
double cubic_kernel(double distance) {
  const double x = std::abs(distance);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? -0.5 * (((x - 5) * x + 8) * x - 4) : 0;
}

Taps taps_for(int64_t output, int64_t from, int64_t to) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const double stretch = std::max(step, 1.0);
  const double centre = (static_cast<double>(output) + 0.5) * step;
  Taps taps{std::max(std::lround(centre - 2 * stretch), 0L), {}};
  std::vector<double> weights;
  for (int64_t i = taps.first; i < std::min(std::lround(centre + 2 * stretch), from); ++i) {
    weights.push_back(cubic_kernel((static_cast<double>(i) + 0.5 - centre) / stretch));
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (const double weight : weights) {
    taps.weights.push_back(static_cast<int32_t>(std::lround(weight / total * unit_weight)));
  }
  return taps;
}

uint8_t rounded_pixel(int32_t sum) { return std::clamp((sum + unit_weight / 2) / unit_weight, 0, 255); }

RgbImage with_width(const RgbImage& image, int64_t width) {
  std::vector<Taps> columns;
  columns.reserve(width);
  for (int64_t x = 0; x < width; ++x) columns.push_back(taps_for(x, image.width, width));
  RgbImage result(image.height, width);
  for (int64_t y = 0; y < image.height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      const uint8_t* pixel = image.at(y, columns[x].first);
      std::array<int32_t, 3> sums{};
      for (const int32_t weight : columns[x].weights) {
        sums = {sums[0] + weight * pixel[0], sums[1] + weight * pixel[1], sums[2] + weight * pixel[2]};
        pixel += 3;
      }
      std::ranges::transform(sums, result.at(y, x), rounded_pixel);
    }
  }
  return result;
}

RgbImage with_height(const RgbImage& image, int64_t height) {
  RgbImage result(height, image.width);
  std::vector<int32_t> sums;
  for (int64_t y = 0; y < height; ++y) {
    sums.assign(image.width * 3, 0);
    const Taps taps = taps_for(y, image.height, height);
    const uint8_t* value = image.at(taps.first, 0);
    for (const int32_t weight : taps.weights) {
      for (int32_t& sum : sums) sum += weight * *value++;
    }
    std::ranges::transform(sums, result.at(y, 0), rounded_pixel);
  }
  return result;
}

}  // namespace

RgbImage resized(RgbImage image, int64_t height, int64_t width) {
  if (image.width != width) image = with_width(image, width);
  if (image.height != height) image = with_height(image, height);
  return image;
}

}  // namespace kshot
