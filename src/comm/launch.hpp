#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "comm/world.hpp"
#include "core/process.hpp"
#include "kshot/core/schema.hpp"

namespace kshot {

constexpr int most_ranks = 4096;

inline const Key<double> stall_key{"stall_seconds",
                                   1800,
                                   Stage::runtime,
                                   "end a job when it has made no progress for this long",
                                   {.min = 1}};

/// How many tasks mpirun or srun says that it started with this one; 1 without a launcher.
int launched_tasks();

/// The mpirun that goes with the MPI library in this program.
std::filesystem::path find_mpirun();

/// The command that starts `ranks` ranks of `program` on this machine, or on the nodes of a batch job.
Strings mpirun_command(int ranks, const std::filesystem::path& program, const Strings& words);

struct Launch {
  /// By default, as many as the launcher started.
  std::optional<int64_t> ranks;
  /// The command line after the program's name.
  Strings words;
  double stall_seconds = no_stall_limit;
};

/// Runs `work` on each rank. Unless a launcher has started them already, that means running this program
/// again under mpirun. `check` gets the rank count before any work starts.
void run_on_ranks(const Launch& launch, const std::function<void(const World&)>& work,
                  const std::function<void(int)>& check = {});

}  // namespace kshot
