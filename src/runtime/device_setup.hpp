#pragma once

#include <c10/core/Device.h>

namespace kshot {

/// Sets up the allocator, the thread pool and cuDNN for long, repeatable work.
void set_up_libraries(int threads);

/// Throws a Failure if a fused operator differs from its reference on this device.
void check_fused_operators(c10::Device device);

}  // namespace kshot
