#pragma once

#include <functional>

#include "comm/world.hpp"
#include "kshot/model/inputs.hpp"

namespace kshot {

/// Deals `total` items to the ranks in batches, which don't depend on the rank count. Every rank calls
/// `between_rounds` equally often, so it may hold a collective.
void for_each_batch(const World& world, int64_t total, int64_t batch_size,
                    const std::function<void(Share)>& work, const std::function<void()>& between_rounds);

/// How many images inference takes at once: few on a CPU, for its cache, and many on a GPU.
int64_t images_per_batch(const InputShape& inputs, at::Device device);

}  // namespace kshot
