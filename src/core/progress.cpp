#include "core/progress.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

namespace kshot {
namespace {

/// Nothing is ever coloured, and under NO_COLOR there is no escape code at all.
std::string clear_line() {
  constexpr size_t usual_line_length = 79;
  const char* no_colour = std::getenv("NO_COLOR");
  return no_colour != nullptr && *no_colour != '\0' ? '\r' + std::string(usual_line_length, ' ') + '\r'
                                                    : "\r\033[K";
}

/// A rank's stderr is a pipe, so the command that starts mpirun says whether it ends at a terminal.
bool on_terminal() {
  static const bool terminal = isatty(STDERR_FILENO) == 1 || std::getenv("KSHOT_TERMINAL") != nullptr;
  return terminal;
}

void write_to_stderr(const std::string& text) { std::fputs(text.c_str(), stderr); }

std::string clock_time(double seconds) {
  const auto whole = static_cast<int64_t>(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

void notify(std::string_view message) {
  write_to_stderr(fmt::format("{}{}\n", on_terminal() ? clear_line() : "", message));
}

Progress::Progress(std::string label, int64_t total, std::string unit, int64_t already_done)
    : label_(std::move(label)),
      unit_(std::move(unit)),
      total_(total),
      first_(already_done),
      done_(already_done) {}

Progress::~Progress() {
  if (on_terminal()) write_to_stderr(clear_line());
}

void Progress::advance(int64_t count) {
  const std::scoped_lock lock(mutex_);
  done_ += count;
  if (done_ > first_ && since_drawn_.seconds() >= (on_terminal() ? 0.1 : 30.0)) draw();
}

void Progress::draw() {
  since_drawn_ = {};
  const double rate = static_cast<double>(done_ - first_) / since_start_.seconds();
  const int64_t total = std::max(total_, done_);
  const std::string pace = rate < 1 ? fmt::format("{:.1f} s each", 1 / rate) : fmt::format("{:.1f}/s", rate);
  const std::string figures = fmt::format("{}/{} {}, {}, ETA {}", done_, total, unit_, pace,
                                          clock_time(static_cast<double>(total - done_) / rate));
  if (!on_terminal()) {
    notify(fmt::format("{}: {}", label_, figures));
    return;
  }
  constexpr int64_t width = 20;
  const std::string bar(width * done_ / total, '#');
  write_to_stderr(fmt::format("{}{} [{:<{}}] {}", clear_line(), label_, bar, width, figures));
}

}  // namespace kshot
