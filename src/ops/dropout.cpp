#include "ops/dropout.hpp"

#include <ATen/ATen.h>
#include <ATen/DeviceGuard.h>

#include "backend.hpp"

namespace kshot {

at::Tensor keyed_dropout(const at::Tensor& values, double rate, const at::Tensor& keys, uint64_t site) {
  if (rate == 0) return values;
  TORCH_CHECK(keys.numel() == values.size(0) && keys.device() == values.device(), "keyed_dropout: values ",
              values.sizes(), " need a key for each group, on their device");
  const at::DeviceGuard guard(values.device());
  const at::Tensor dense_keys = keys.contiguous();
  const at::Tensor mask = at::empty(values.sizes(), values.options().dtype(at::kFloat));
  backend_of(values).draw_mask({keys.numel(), mask.numel() / keys.numel(),
                                dense_keys.const_data_ptr<int64_t>(), site, static_cast<float>(rate),
                                mask.data_ptr<float>()});
  return values * mask;
}

}  // namespace kshot
