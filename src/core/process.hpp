#pragma once

#include <csignal>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sys/types.h>

namespace kshot {

using Strings = std::vector<std::string>;

/// Slurm's name for this machine inside a job, and otherwise its host name.
std::string node_name();

/// This process's "NAME=value" entries, but for those that `drop` picks.
Strings environment_without(const std::function<bool(std::string_view entry)>& drop = {});

/// Starts `command` with its output appended to `log`, or joined to ours if that is empty. Ctrl-C doesn't
/// reach it. If this process dies it gets `orphan_signal`, by default the request to save and stop.
pid_t start_process(Strings command, Strings environment, const std::filesystem::path& log,
                    int orphan_signal = SIGUSR1);

/// As a shell reports it: 128 + N after signal N. Nothing, if the process still runs.
std::optional<int> exit_status(pid_t process);

struct Captured {
  int status = 0;
  /// The non-empty lines of stdout and stderr.
  std::vector<std::string> lines;
};

Captured capture(Strings command, Strings environment);

std::vector<std::string> lines_of(std::string_view text);

}  // namespace kshot
