#include "comm/watchdog.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <utility>

#include "core/parallel.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

std::atomic<uint64_t> finished_collectives = 0;

void watch(const std::stop_token& stop, double seconds, const std::function<void()>& check) {
  try {
    while (sleep_unless_stopped(stop, seconds)) check();
  } catch (const std::exception& error) {
    std::_Exit(static_cast<int>(report_error(error)));
  }
}

}  // namespace

Watchdog::Watchdog(double seconds, std::function<void()> check) : thread_(watch, seconds, std::move(check)) {}

Watchdog stall_watchdog(double seconds, std::function<void()> on_stall) {
  // Counting short waits leaves out the time for which the whole job was suspended.
  constexpr int waits = 100;
  return {seconds / waits,
          [on_stall = std::move(on_stall), seen = finished_collectives.load(), idle = 0]() mutable {
            const uint64_t before = std::exchange(seen, finished_collectives);
            idle = seen == before ? idle + 1 : 0;
            if (idle == waits) on_stall();
          }};
}

void note_progress() { ++finished_collectives; }

void kill_this_process_in(double seconds) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  const itimerspec once{.it_value = {.tv_sec = static_cast<time_t>(std::min(seconds, 1e9))}};
  timer_t timer{};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0) timer_settime(timer, 0, &once, nullptr);
}

}  // namespace kshot
