#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "sweep/job_history.hpp"
#include "sweep/site.hpp"

namespace kshot {

/// A Slurm array, ready for sbatch.
struct JobScript {
  /// They are in the text too. On the command line they also win over the user's SBATCH_* variables.
  Strings options;
  std::string text;
};

/// Fills in slurm/job.sh.in for the tasks of `submission`. `scheduling` has the options for its place in the
/// queue.
JobScript make_job_script(const Site& site, const JobLayout& layout, const Submission& submission,
                          std::span<const JobTask> tasks, const Strings& scheduling,
                          const std::filesystem::path& program, const std::filesystem::path& mpirun);

}  // namespace kshot
