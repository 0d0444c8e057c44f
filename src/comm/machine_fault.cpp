#include "comm/machine_fault.hpp"

#include <algorithm>
#include <initializer_list>

#include "core/process.hpp"

namespace kshot {
namespace {

bool says_any(std::string_view message, std::initializer_list<const char*> signs) {
  return std::ranges::any_of(signs, [&](const char* sign) { return message.find(sign) != message.npos; });
}

}  // namespace

MachineFault MachineFault::of_gpu(std::string_view cause) { return {"GPU fault on " + node_name(), cause}; }

bool is_gpu_out_of_memory(std::string_view message) {
  return says_any(message,
                  {"CUDA out of memory", "error: out of memory", "_ALLOC_FAILED", "_ALLOCATION_FAILED"});
}

bool is_gpu_fault(std::string_view message) {
  // cuBLAS's errors say "CUDA error" too.
  return says_any(message, {"CUDA error", "CUDA driver error", "cuDNN error"}) &&
         !is_gpu_out_of_memory(message);
}

}  // namespace kshot
