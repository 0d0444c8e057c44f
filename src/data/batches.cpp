#include "data/batches.hpp"

#include <algorithm>

namespace kshot {

void for_each_batch(const World& world, int64_t total, int64_t batch_size,
                    const std::function<void(Share)>& work, const std::function<void()>& between_rounds) {
  for (int64_t round = 0; round < total; round += batch_size * world.size()) {
    const int64_t first = round + batch_size * world.rank();
    if (first < total) work({first, std::min(batch_size, total - first)});
    between_rounds();
  }
}

int64_t images_per_batch(const InputShape& inputs, at::Device device) {
  const int64_t pixels = device.is_cpu() ? int64_t{1} << 18U : int64_t{1} << 23U;
  return std::max<int64_t>(1, pixels / std::max(inputs.height * inputs.width, inputs.feature_size));
}

}  // namespace kshot
