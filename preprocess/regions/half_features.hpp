#pragma once

#include <string>

#include <ATen/core/Tensor.h>

namespace kshot {

/// The bytes of the values in half precision. Throws an InputError if one is NaN or too large for it.
std::string half_features(const at::Tensor& features);

}  // namespace kshot
