#pragma once

#include <filesystem>

#include "formats/npy.hpp"
#include "kshot/model/parameters.hpp"

namespace kshot {

/// Copies, on the CPU, with floating-point values as fp32.
NamedTensors to_tensors(const NamedArrays& arrays);

/// The tensors of a safetensors file, or of a state dict that torch.save wrote.
NamedTensors read_weights(const std::filesystem::path& path);

/// The tensors under the prefix, such as "module.encoder.", at which the most of a model's `keys` stand,
/// without that prefix. Throws an InputError, which names the `source`, if it has the model several times.
NamedTensors without_key_prefix(const NamedTensors& tensors, const std::vector<std::string>& keys,
                                const std::string& source);

}  // namespace kshot
