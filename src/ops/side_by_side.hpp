#pragma once

#include <functional>
#include <vector>

#include <ATen/core/Tensor.h>

namespace kshot {

/// One of several small computations that read only the parameters and one shared input.
using Branch = std::function<at::Tensor()>;

/// The branches' results. In training, a GPU runs them at once, and their backward passes too.
std::vector<at::Tensor> side_by_side(const at::Tensor& input, const std::vector<Branch>& branches);

}  // namespace kshot
