#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

namespace kshot {

/// Writes one line to stderr.
void notify(std::string_view message);

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Progress on stderr: a bar with rate and ETA on a terminal, a line every so often in a log. Thread-safe.
class Progress {
 public:
  Progress(std::string label, int64_t total, std::string unit, int64_t already_done = 0);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void advance(int64_t count = 1);

 private:
  void draw();

  std::string label_;
  std::string unit_;
  int64_t total_;
  int64_t first_;
  int64_t done_;
  Stopwatch since_start_;
  Stopwatch since_drawn_;
  std::mutex mutex_;
};

}  // namespace kshot
