#include "kshot/eval/out_of_memory.hpp"

#include <algorithm>
#include <initializer_list>

#include "kshot/core/error.hpp"

namespace kshot {

void explain_out_of_memory(std::string_view remedy, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    // Most of these libraries have no exception type for it, and only the text travels between ranks.
    const auto says = [message = std::string_view(error.what())](std::initializer_list<const char*> signs) {
      return std::ranges::any_of(signs, [&](const char* sign) { return message.find(sign) != message.npos; });
    };
    if (says({"CUDA out of memory", "CUDA error: out of memory", "_ALLOC_FAILED", "_ALLOCATION_FAILED"}))
      throw Failure("out of memory on the GPU; {}", remedy);
    if (says({"DefaultCPUAllocator", "std::bad_alloc"})) throw Failure("out of memory; {}", remedy);
    throw;
  }
}

}  // namespace kshot
