#pragma once

#include <cstdint>

#include "host_device.hpp"
#include "kshot/ops/image_transform.hpp"

namespace kshot {

/// The arguments of prepare_images, as addresses on one device.
struct PixelJob {
  int images, height, width;
  const uint8_t* pixels;
  const int64_t* rows;
  const ImageTransform* transforms;
  float mean[3], inverse_deviation[3];
  float* output;
};

KSHOT_HOST_DEVICE int reflected(int position, int size) {
  if (position >= 0 && position < size) return position;
  const int period = size > 1 ? 2 * (size - 1) : 1;
  const int folded = (position < 0 ? -position : position) % period;
  return folded < size ? folded : period - folded;
}

KSHOT_HOST_DEVICE void prepare_pixel(const PixelJob& job, const ImageTransform& transform, int image, int y,
                                     int x) {
  const int source_y = reflected(y + static_cast<int>(transform.shift_y), job.height);
  const int flipped = transform.flip != 0 ? job.width - 1 - x : x;
  const int source_x = reflected(flipped + static_cast<int>(transform.shift_x), job.width);
  const uint8_t* source = job.pixels + ((job.rows[image] * job.height + source_y) * job.width + source_x) * 3;
  const float gain = transform.brightness * transform.contrast * (1.0F / 255);
  const float bias = 0.5F - 0.5F * transform.contrast;
  const float colour[3] = {source[0] * gain + bias, source[1] * gain + bias, source[2] * gain + bias};
  const float grey = 0.299F * colour[0] + 0.587F * colour[1] + 0.114F * colour[2];
  float* target = job.output + ((int64_t{image} * job.height + y) * job.width + x) * 3;
  for (int channel = 0; channel < 3; ++channel) {
    const float value = grey + (colour[channel] - grey) * transform.saturation;
    const float floored = value > 0 ? value : 0;
    target[channel] = ((floored < 1 ? floored : 1) - job.mean[channel]) * job.inverse_deviation[channel];
  }
}

}  // namespace kshot
