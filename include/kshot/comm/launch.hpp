#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kshot/comm/world.hpp"

namespace kshot {

constexpr int most_ranks = 4096;

/// How many tasks mpirun or srun says that it started with this one; 1 without a launcher.
int launched_tasks();

/// The mpirun that goes with the MPI library in this program.
std::filesystem::path find_mpirun();

/// The command that starts `ranks` ranks of `program` on this machine.
std::vector<std::string> mpirun_command(int ranks, const std::filesystem::path& program,
                                        const std::vector<std::string>& words);

/// Runs `work` on `ranks` ranks. Unless a launcher has started them already, that means running this program
/// again under mpirun, with `words` as its command line. `check` gets the rank count before any work starts.
void run_on_ranks(std::optional<int64_t> ranks, const std::vector<std::string>& words,
                  const std::function<void(const World&)>& work, const std::function<void(int)>& check = {});

}  // namespace kshot
