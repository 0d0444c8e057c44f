#pragma once

#include <functional>
#include <string_view>

namespace kshot {

/// Runs `work`. If the CPU or the GPU runs out of memory, throws a Failure of one line that ends in `remedy`.
void explain_out_of_memory(std::string_view remedy, const std::function<void()>& work);

}  // namespace kshot
