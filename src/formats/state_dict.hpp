#pragma once

#include <filesystem>

#include "formats/npy.hpp"
#include "formats/safetensors.hpp"

namespace kshot {

/// Copies of the tensors.
NamedArrays arrays_of(const Safetensors& contents);

/// The tensors, by name, in a safetensors file or in what torch.save wrote in its zip or its older format.
/// Where a checkpoint keeps them under "state_dict", "model" or the like, those are the ones. Otherwise
/// the key of each dictionary goes in front of the names in it. Runs no code, and passes over all else.
NamedArrays read_state_dict(const std::filesystem::path& path);

}  // namespace kshot
