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

KSHOT_HOST_DEVICE const uint8_t* source_row(const PixelJob& job, int image, int y) {
  const int row = reflected(y + static_cast<int>(job.transforms[image].shift_y), job.height);
  return job.pixels + (job.rows[image] * job.height + row) * job.width * 3;
}

KSHOT_HOST_DEVICE int source_column(const PixelJob& job, const ImageTransform& transform, int x) {
  return reflected((transform.flip != 0 ? job.width - 1 - x : x) + static_cast<int>(transform.shift_x),
                   job.width);
}

/// Brightness and contrast, from [0, 255] to about [0, 1].
KSHOT_HOST_DEVICE float adjust_tone(const ImageTransform& transform, float byte) {
  return byte * (transform.brightness * transform.contrast / 255) + (0.5F - 0.5F * transform.contrast);
}

KSHOT_HOST_DEVICE float normalise_colour(const PixelJob& job, float value, int channel) {
  const float floored = value > 0 ? value : 0;
  return ((floored < 1 ? floored : 1) - job.mean[channel]) * job.inverse_deviation[channel];
}

KSHOT_HOST_DEVICE void prepare_pixel(const PixelJob& job, const ImageTransform& transform,
                                     const uint8_t* source, float* target) {
  const float colour[3] = {adjust_tone(transform, source[0]), adjust_tone(transform, source[1]),
                           adjust_tone(transform, source[2])};
  const float grey = 0.299F * colour[0] + 0.587F * colour[1] + 0.114F * colour[2];
  for (int channel = 0; channel < 3; ++channel) {
    target[channel] = normalise_colour(job, grey + (colour[channel] - grey) * transform.saturation, channel);
  }
}

}  // namespace kshot
