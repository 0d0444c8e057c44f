#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/process.hpp"
#include "core/recipe.hpp"

namespace kshot {

/// A cluster, and what one job may ask of it. A number is 0, and a string empty, where the file leaves it to
/// Slurm.
struct Site {
  std::string partition;
  std::string account;
  std::string time;
  std::string mem;
  std::string gpu_type;
  int nodes = 1;
  int gpus_per_node = 0;
  int gpus_per_run = 0;
  int ranks_per_node = 0;
  int cpus_per_task = 0;
  int runs_per_gpu = 1;
  int max_running = 0;
  int max_array_size = 0;
  /// How long before its time limit a job is told to save and stop.
  int warning_seconds = 0;
  std::string launcher = "srun";
  Strings launcher_options;
  /// Lines of bash that each job runs first.
  Strings setup;
  /// More options, one word each: for every job, and then for the job that collects.
  Strings sbatch;
  Strings collect_sbatch;

  /// The most that one run gets.
  int ranks_per_run() const { return gpus_per_run > 0 ? gpus_per_run : nodes * ranks_per_node; }
  /// Huge if the file sets no limit.
  int64_t time_limit_seconds() const;
};

/// How runs of one size fill a job. Each run has the same number of ranks on every node of the job.
struct JobLayout {
  JobLayout(const Site& site, int ranks_of_run);

  int ranks;
  /// Of one run.
  int ranks_per_node;
  int nodes;
  int runs;
  int gpus_per_node;

  /// The positions, among a node's GPUs and from 0, of those of the job's `run`th run.
  std::vector<int> gpus_of(int run) const;
};

/// Throws an InputError with the file and line of the first mistake.
Site read_site(const ConfigFile& file);

/// The site file at a path, or one of the examples in slurm/ by name.
inline Site load_site(const std::string& name) { return read_site(find_config(name, ".", "slurm")); }

}  // namespace kshot
