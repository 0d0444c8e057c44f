#pragma once

#include <cstdint>

#include <ATen/core/Tensor.h>

namespace kshot {

/// Inverted dropout on fp32 `values` [G, ...], where group g's mask is a pure function of `keys`[g] (int64
/// [G], on the same device) and `site`. The mask is the same on every device. Twice differentiable.
at::Tensor keyed_dropout(const at::Tensor& values, double rate, const at::Tensor& keys, uint64_t site);

}  // namespace kshot
