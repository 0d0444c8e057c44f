#pragma once

#include <functional>
#include <thread>

namespace kshot {

/// Collectives never time out, so this calls `on_stall` when none has finished for `seconds`.
class Watchdog {
 public:
  Watchdog(double seconds, std::function<void()> on_stall);

  static void note_progress();

 private:
  std::jthread thread_;
};

/// The kernel does it, so it also ends a process that is stopped.
void kill_this_process_in(double seconds);

}  // namespace kshot
