#pragma once

#include <cstdint>

#include "host_device.hpp"
#include "ops/image_transform.hpp"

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

struct Place {
  int y, x;
};

/// Where an output pixel was before the image was turned.
KSHOT_HOST_DEVICE Place unturned(const PixelJob& job, const ImageTransform& transform, Place place) {
  const auto rotations = static_cast<unsigned>(transform.rotations);
  if ((rotations & 1U) != 0)
    place = {place.x * job.height / job.width, job.width - 1 - place.y * job.width / job.height};
  return (rotations & 2U) != 0 ? Place{job.height - 1 - place.y, job.width - 1 - place.x} : place;
}

/// Brightness and contrast, from [0, 255] to about [0, 1].
KSHOT_HOST_DEVICE float adjust_tone(const ImageTransform& transform, float byte) {
  return byte * (transform.brightness * transform.contrast / 255) + (0.5F - 0.5F * transform.contrast);
}

KSHOT_HOST_DEVICE float normalise_colour(const PixelJob& job, float value, int channel) {
  const float floored = value > 0 ? value : 0;
  return ((floored < 1 ? floored : 1) - job.mean[channel]) * job.inverse_deviation[channel];
}

KSHOT_HOST_DEVICE void prepare_pixel(const PixelJob& job, const ImageTransform& transform, int image,
                                     Place place) {
  const Place before = unturned(job, transform, place);
  const uint8_t* source = source_row(job, image, before.y) + 3 * source_column(job, transform, before.x);
  float* target = job.output + ((int64_t{image} * job.height + place.y) * job.width + place.x) * 3;
  const float colour[3] = {adjust_tone(transform, source[0]), adjust_tone(transform, source[1]),
                           adjust_tone(transform, source[2])};
  const float grey = 0.299F * colour[0] + 0.587F * colour[1] + 0.114F * colour[2];
  for (int channel = 0; channel < 3; ++channel) {
    target[channel] = normalise_colour(job, grey + (colour[channel] - grey) * transform.saturation, channel);
  }
}

}  // namespace kshot
