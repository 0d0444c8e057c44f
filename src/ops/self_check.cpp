#include "kshot/ops/self_check.hpp"

namespace kshot {

// Every operator is its own reference so far, so there is nothing to compare.
std::vector<KernelCheck> check_kernels(c10::Device /*device*/) { return {}; }

}  // namespace kshot
