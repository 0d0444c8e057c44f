#pragma once

#include <string>
#include <vector>

#include <c10/core/Device.h>

namespace kshot {

struct KernelCheck {
  std::string name;
  /// The distance from the reference's result, relative to that result's norm.
  double error;
  double tolerance;

  bool passed() const { return error <= tolerance; }
};

/// Compares each fused operator with its reference, forward and backward, on small tensors on `device`.
/// It leaves the global random generators alone.
std::vector<KernelCheck> check_kernels(c10::Device device);

}  // namespace kshot
