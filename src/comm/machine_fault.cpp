#include "kshot/comm/machine_fault.hpp"

#include <algorithm>
#include <array>

#include "kshot/core/process.hpp"

namespace kshot {

MachineFault MachineFault::of_gpu(std::string_view cause) { return {"GPU fault on " + node_name(), cause}; }

bool is_gpu_fault(std::string_view message) {
  // cuBLAS's errors say "CUDA error" too.
  constexpr std::array faults{"CUDA error", "CUDA driver error", "cuDNN error"};
  constexpr std::array shortages{"out of memory", "ALLOC_FAILED", "ALLOCATION_FAILED"};
  const auto is_said = [&](std::string_view words) { return message.find(words) != std::string_view::npos; };
  return std::ranges::any_of(faults, is_said) && std::ranges::none_of(shortages, is_said);
}

}  // namespace kshot
