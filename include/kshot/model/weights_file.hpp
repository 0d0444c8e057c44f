#pragma once

#include <filesystem>

#include "kshot/formats/npy.hpp"
#include "kshot/model/parameters.hpp"

namespace kshot {

/// Copies, on the CPU, with floating-point values as fp32.
NamedTensors to_tensors(const NamedArrays& arrays);

/// The tensors of a safetensors file, or of a state dict that torch.save wrote.
NamedTensors read_weights(const std::filesystem::path& path);

}  // namespace kshot
