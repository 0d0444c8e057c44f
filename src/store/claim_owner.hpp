#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace kshot {

/// The process behind a claim, as another process or machine can recognise it.
struct ClaimOwner {
  std::string host;
  /// The boot and the PID namespace in which `pid` means something.
  std::string pid_scope;
  int pid = 0;
  std::string start_time;
  std::string job;
  int restarts = 0;
  /// Tells two claims of one process apart.
  std::string token;

  static ClaimOwner this_process();
  /// Nothing, if the file is gone or damaged.
  static std::optional<ClaimOwner> read(const std::filesystem::path& file);
  void write(const std::filesystem::path& file) const;

  /// Only a process of the same `pid_scope` can tell.
  bool is_running() const;
  std::string describe() const;
};

}  // namespace kshot
