#include "kshot/comm/watchdog.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <ctime>
#include <utility>

#include "kshot/core/parallel.hpp"

namespace kshot {
namespace {

std::atomic<uint64_t> finished_collectives = 0;

/// Counts short waits, so that the time for which the whole job was suspended is not held against it.
void watch(const std::stop_token& stop, double seconds, const std::function<void()>& on_stall) {
  constexpr int waits = 100;
  uint64_t seen = finished_collectives;
  for (int idle = 0; idle < waits;) {
    if (!sleep_unless_stopped(stop, seconds / waits)) return;
    const uint64_t before = std::exchange(seen, finished_collectives);
    idle = seen == before ? idle + 1 : 0;
  }
  on_stall();
}

}  // namespace

Watchdog::Watchdog(double seconds, std::function<void()> on_stall)
    : thread_(watch, seconds, std::move(on_stall)) {}

void Watchdog::note_progress() { ++finished_collectives; }

void kill_this_process_in(double seconds) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  const itimerspec once{.it_value = {.tv_sec = static_cast<time_t>(std::min(seconds, 1e9))}};
  timer_t timer{};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0) timer_settime(timer, 0, &once, nullptr);
}

}  // namespace kshot
