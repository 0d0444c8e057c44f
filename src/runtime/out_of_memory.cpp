#include "runtime/out_of_memory.hpp"

#include "comm/machine_fault.hpp"
#include "kshot/core/error.hpp"

namespace kshot {

void explain_out_of_memory(std::string_view remedy, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    // Most of these libraries have no exception type for it, and only the text travels between ranks.
    const std::string_view message = error.what();
    if (is_gpu_out_of_memory(message)) throw Failure("out of memory on the GPU; {}", remedy);
    if (message.find("DefaultCPUAllocator") != message.npos || message.find("std::bad_alloc") != message.npos)
      throw Failure("out of memory; {}", remedy);
    throw;
  }
}

}  // namespace kshot
