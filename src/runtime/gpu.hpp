#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace kshot {

struct Gpu {
  std::string name;
  /// Unique across machines.
  std::string uuid;
  int64_t memory_bytes = 0;
  bool has_bf16 = false;
};

bool built_with_cuda();

/// The GPUs that this process can see, in CUDA's order. Throws a MachineFault if there is a driver that
/// CUDA can't use, since work meant for a GPU must not move to the CPU unnoticed.
std::vector<Gpu> visible_gpus();

/// Why visible_gpus() is empty, in CUDA's own words if this build has it.
std::string why_no_gpu();

inline int gpu_count() { return static_cast<int>(visible_gpus().size()); }

/// Makes GPU `index` the current device.
void activate_gpu(int index);

/// Of the current device.
int64_t free_gpu_bytes();

/// Returns when the current device has done its work, and throws if any of that failed.
void wait_for_gpu();

/// Records the kernels that `work` launches, without running them. Each call of the result runs them, on the
/// same addresses. Call wait_for_gpu first.
std::function<void()> record_gpu_work(const std::function<void()>& work);

}  // namespace kshot
