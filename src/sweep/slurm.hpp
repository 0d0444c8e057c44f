#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "sweep/job_history.hpp"

/// Slurm's commands. Each throws a Failure with Slurm's own words if it fails, unless it says otherwise.
namespace kshot::slurm {

struct Job {
  std::string array;
  size_t index = 0;
  /// As squeue spells them.
  std::string state;
  std::string reason;

  /// One element has the array's own number, so only this form names a job alone.
  std::string id() const { return array + "_" + std::to_string(index); }
  bool has_ended() const;
};

/// By job name and array index. Ended jobs stay in it for some minutes.
using Queue = std::map<std::pair<std::string, size_t>, Job>;

/// The history's jobs, from one call of squeue.
Queue read_queue(const JobHistory& history);

void cancel(const JobHistory& history, const Strings& arrays);

/// The most jobs that one array may have.
size_t largest_array();

struct SbatchReply {
  /// Empty if sbatch failed.
  std::string array;
  std::string cluster;
  std::string refusal;

  bool hit_job_limit() const;
};

/// Never throws for a refusal.
SbatchReply submit(const Strings& options, const std::filesystem::path& script);

}  // namespace kshot::slurm
