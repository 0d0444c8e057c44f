#include "kshot/model/weights_file.hpp"

#include <ATen/ATen.h>

#include "kshot/formats/state_dict.hpp"

namespace kshot {

NamedTensors to_tensors(const NamedArrays& arrays) {
  NamedTensors tensors;
  for (const auto& [name, array] : arrays) {
    const bool is_real = array.type.kind == 'f' || array.type == bfloat16_elements;
    const at::Tensor flat = is_real ? at::tensor(array.values<float>()) : at::tensor(array.values<int64_t>());
    tensors.emplace(name, flat.view(array.shape));
  }
  return tensors;
}

NamedTensors read_weights(const std::filesystem::path& path) { return to_tensors(read_state_dict(path)); }

}  // namespace kshot
