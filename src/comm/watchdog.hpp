#pragma once

#include <functional>
#include <thread>

namespace kshot {

/// Calls `check` every `seconds` on a thread of its own. If that throws, the process prints the error and
/// exits at once, since its main thread may be stuck in a collective.
class Watchdog {
 public:
  Watchdog(double seconds, std::function<void()> check);

 private:
  std::jthread thread_;
};

/// Collectives never time out, so this calls `on_stall` when none has finished for `seconds`.
Watchdog stall_watchdog(double seconds, std::function<void()> on_stall);

/// Tells every stall_watchdog that a collective has finished.
void note_progress();

/// The kernel does it, so it also ends a process that is stopped.
void kill_this_process_in(double seconds);

}  // namespace kshot
