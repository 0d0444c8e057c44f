#include "kshot/ops/dropout.hpp"

#include <ATen/ATen.h>

#include "kshot/core/random.hpp"

namespace kshot {

at::Tensor keyed_dropout(const at::Tensor& values, double rate, const at::Tensor& keys, uint64_t site) {
  if (rate == 0) return values;
  const at::Tensor host_keys = keys.cpu().contiguous();
  const at::Tensor mask = at::empty(values.sizes(), at::kFloat);
  const int64_t size = mask.numel() / keys.size(0);
  float* factors = mask.data_ptr<float>();
  for (int64_t group = 0; group < keys.size(0); ++group) {
    const uint64_t key = random_bits(host_keys.data_ptr<int64_t>()[group], site);
    for (int64_t i = 0; i < size; ++i) {
      const float uniform = static_cast<float>(random_bits(key, i) >> 40U) * 0x1p-24F;
      factors[group * size + i] = uniform < static_cast<float>(rate) ? 0 : 1 / (1 - static_cast<float>(rate));
    }
  }
  return values * mask.to(values.device());
}

}  // namespace kshot
