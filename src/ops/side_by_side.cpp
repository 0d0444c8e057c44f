#include "ops/side_by_side.hpp"

#include <ATen/core/grad_mode.h>

#include "backend.hpp"

namespace kshot {

std::vector<at::Tensor> side_by_side(const at::Tensor& input, const std::vector<Branch>& branches) {
  return (at::GradMode::is_enabled() ? backend_of(input) : cpu_backend()).run_branches(input, branches);
}

}  // namespace kshot
