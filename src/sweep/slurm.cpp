#include "sweep/slurm.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>
#include <sstream>

#include <fmt/ranges.h>

#include "kshot/core/error.hpp"

namespace kshot::slurm {
namespace {

/// SQUEUE_* and SCANCEL_* would hide jobs from us, and a surrounding job's SLURM_* would leak into ours.
/// kshot gives each rank its GPU, so Slurm must not.
bool would_interfere(std::string_view entry) {
  for (const char* name : {"_GPUS_PER_TASK=", "_GPU_BIND=", "_TRES_BIND=", "_TRES_PER_TASK="}) {
    if (entry.starts_with(std::string("SBATCH") + name) || entry.starts_with(std::string("SLURM") + name))
      return true;
  }
  if (entry.starts_with("SQUEUE_") || entry.starts_with("SCANCEL_")) return true;
  const bool finds_controller = entry.starts_with("SLURM_CONF") || entry.starts_with("SLURM_CLUSTERS=") ||
                                entry.starts_with("SLURM_JWT=");
  return entry.starts_with("SLURM_") && !finds_controller && std::getenv("SLURM_JOB_ID") != nullptr;
}

std::string error_message_of(const Strings& command, const Captured& output) {
  if (output.status == 127) return fmt::format("{} is not on the PATH", command.front());
  return fmt::format("{} failed: {}", command.front(), fmt::join(output.lines, "; "));
}

std::vector<std::string> ask(const Strings& command) {
  Captured output = capture(command, environment_without(would_interfere));
  if (output.status != 0) throw Failure("{}", error_message_of(command, output));
  return std::move(output.lines);
}

void add_clusters(const JobHistory& history, Strings& command) {
  std::set<std::string> clusters;
  for (const Submission& submission : history.submissions()) clusters.insert(submission.cluster);
  clusters.erase("");
  if (!clusters.empty()) command.push_back(fmt::format("--clusters={}", fmt::join(clusters, ",")));
}

}  // namespace

bool Job::has_ended() const {
  constexpr std::array<std::string_view, 9> endings{"BOOT_FAIL",     "CANCELLED", "COMPLETED",
                                                    "DEADLINE",      "FAILED",    "NODE_FAIL",
                                                    "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"};
  return std::ranges::count(endings, state) > 0;
}

// Jobs are found by name, since sbatch may time out and have queued them all the same.
Queue read_queue(const JobHistory& history) {
  Strings names;
  for (const Submission& submission : history.submissions()) {
    if (submission.on_slurm) names.push_back(submission.owner);
  }
  if (names.empty()) return {};
  Strings command{"squeue",
                  "--noheader",
                  "--all",
                  "--array",
                  "--states=all",
                  "--format=%j %F %K %T %r",
                  fmt::format("--name={}", fmt::join(names, ","))};
  add_clusters(history, command);

  Queue queue;
  for (const auto& line : ask(command)) {
    std::istringstream fields(line);
    std::string name;
    Job job;
    if (!(fields >> name >> job.array >> job.index >> job.state)) continue;
    std::getline(fields >> std::ws, job.reason);
    queue[{name, job.index}] = job;
  }
  return queue;
}

void cancel(const JobHistory& history, const Strings& arrays) {
  Strings command{"scancel", "--quiet"};
  add_clusters(history, command);
  command.insert(command.end(), arrays.begin(), arrays.end());
  ask(command);
}

size_t largest_array() {
  size_t largest = SIZE_MAX;
  for (const auto& line : ask({"scontrol", "show", "config"})) {
    const size_t key = line.starts_with("MaxArraySize") ? 0 : line.find("max_array_tasks=");
    if (key != std::string::npos)
      largest = std::min(largest, std::stoul(line.substr(line.find('=', key) + 1)));
  }
  if (largest == 0) throw Failure("this cluster has job arrays turned off (MaxArraySize = 0)");
  return largest;
}

bool SbatchReply::hit_job_limit() const {
  constexpr std::array<std::string_view, 4> signs{"MaxSubmit", "SubmitJob", "job submit limit",
                                                  "temporarily unavailable"};
  return std::ranges::any_of(signs, [&](auto sign) { return refusal.find(sign) != std::string::npos; });
}

SbatchReply submit(const Strings& options, const std::filesystem::path& script) {
  Strings command{"sbatch", "--parsable"};
  command.insert(command.end(), options.begin(), options.end());
  command.push_back(script);
  const Captured output = capture(command, environment_without(would_interfere));
  // The answer is "id" or "id;cluster", among whatever banners the site prints.
  for (auto line = output.lines.rbegin(); output.status == 0 && line != output.lines.rend(); ++line) {
    const size_t end = line->find_first_not_of("0123456789");
    if (end == std::string::npos) return {.array = *line};
    if (end > 0 && (*line)[end] == ';')
      return {.array = line->substr(0, end), .cluster = line->substr(end + 1)};
  }
  return {.refusal = error_message_of(command, output)};
}

}  // namespace kshot::slurm
