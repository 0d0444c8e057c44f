#pragma once

namespace kshot {

/// Each operator has a tuned form and a plain ATen composition that it is tested against.
enum class Kernels { fused, reference };

}  // namespace kshot
