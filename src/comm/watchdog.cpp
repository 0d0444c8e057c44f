#include "kshot/comm/watchdog.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

namespace kshot {
namespace {

std::atomic<uint64_t> finished_collectives = 0;

/// Counts short waits, so that the time for which the whole job was suspended is not held against it.
void watch(const std::stop_token& stop, double seconds, const std::function<void()>& on_stall) {
  constexpr int waits = 100;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any wakeup;
  uint64_t seen = finished_collectives;
  for (int idle = 0; idle < waits;) {
    wakeup.wait_for(lock, stop, std::chrono::duration<double>(seconds / waits), [] { return false; });
    if (stop.stop_requested()) return;
    const uint64_t before = std::exchange(seen, finished_collectives);
    idle = seen == before ? idle + 1 : 0;
  }
  on_stall();
}

}  // namespace

Watchdog::Watchdog(double seconds, std::function<void()> on_stall)
    : thread_(watch, seconds, std::move(on_stall)) {}

void Watchdog::note_progress() { ++finished_collectives; }

}  // namespace kshot
