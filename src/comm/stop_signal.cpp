#include "comm/stop_signal.hpp"

#include <atomic>
#include <csignal>

#include "kshot/core/error.hpp"

namespace kshot {
namespace {

std::atomic<bool> stop_flag = false;

void request_stop(int /*signal*/) { stop_flag = true; }

}  // namespace

void catch_stop_signals() {
  for (const int signal : {SIGUSR1, SIGTERM, SIGINT}) {
    struct sigaction action{};
    action.sa_handler = request_stop;
    action.sa_flags = static_cast<int>(signal == SIGINT ? SA_RESTART | SA_RESETHAND : SA_RESTART);
    sigaction(signal, &action, nullptr);
  }
}

bool stop_requested() { return stop_flag; }

void stop_if_requested() {
  if (stop_flag) throw Stopped("stopped; run the same command to carry on");
}

}  // namespace kshot
