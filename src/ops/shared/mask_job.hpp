#pragma once

#include <cstdint>

#include "host_device.hpp"
#include "kshot/core/random.hpp"

namespace kshot {

/// The arguments of keyed_dropout, as addresses on one device.
struct MaskJob {
  int64_t groups, group_size;
  const int64_t* keys;
  uint64_t site;
  float rate;
  float* mask;
};

KSHOT_HOST_DEVICE void draw_mask_element(const MaskJob& job, int64_t group, int64_t index) {
  const uint64_t bits = random_bits(random_bits(job.keys[group], job.site), index);
  const float uniform = static_cast<float>(bits >> 40U) * 0x1p-24F;
  job.mask[group * job.group_size + index] = static_cast<float>(uniform >= job.rate) / (1 - job.rate);
}

}  // namespace kshot
