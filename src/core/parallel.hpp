#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>

namespace kshot {

/// The cores that this process may use: its affinity mask, capped by its control group's CPU quota.
int available_cores();

/// Calls `work` for each index in [0, count) on `threads` threads, and rethrows the first exception.
void parallel_for_each(int64_t count, const std::function<void(int64_t)>& work,
                       int threads = available_cores());

/// False if the thread was asked to stop.
bool sleep_unless_stopped(const std::stop_token& stop, double seconds);

}  // namespace kshot
