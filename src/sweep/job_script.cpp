#include "sweep/job_script.hpp"

#include <algorithm>
#include <iomanip>
#include <map>
#include <sstream>

#include <fmt/ranges.h>

#include "core/files.hpp"
#include "core/program.hpp"
#include "kshot/core/error.hpp"
#include "sweep/shell.hpp"

namespace kshot {
namespace {

/// In one pass, so that an @ in a user's text is never taken for a field.
std::string fill_fields(std::string_view text, const std::map<std::string_view, std::string>& fields) {
  std::string filled;
  while (!text.empty()) {
    const auto field =
        std::ranges::find_if(fields, [&](const auto& each) { return text.starts_with(each.first); });
    filled += field == fields.end() ? text.substr(0, 1) : field->second;
    text.remove_prefix(field == fields.end() ? 1 : field->first.size());
  }
  return filled;
}

/// % is special in the name of a log, and a backslash would stop Slurm from putting in the array index.
std::string log_pattern(const Submission& submission) {
  const std::string folder = submission.folder;
  if (folder.find_first_of("\\\n\r") != std::string::npos) {
    throw InputError("Slurm can't write logs under a path with a backslash or a line break: {}", folder);
  }
  return Submission{.folder = fill_fields(folder, {{"%", "%%"}})}.job_log("%a");
}

/// The job has the tasks of one run, each with the cores of all its runs. Every run is then a step over the
/// whole job, so Slurm never confines two to the same few cores. 0 leaves the count to Slurm.
int cpus_per_task(const Site& site, const JobLayout& layout) {
  return layout.runs == 1 ? site.cpus_per_task : std::max(site.cpus_per_task, 1) * layout.runs;
}

Strings sbatch_options(const Site& site, const JobLayout& layout, const Submission& submission,
                       const Strings& scheduling) {
  Strings options{"--job-name=" + submission.owner};
  options.insert(options.end(), scheduling.begin(), scheduling.end());
  const auto add = [&]<class T>(std::string_view name, const T& value) {
    if (value != T{}) options.push_back(fmt::format("--{}={}", name, value));
  };
  add("partition", site.partition);
  add("account", site.account);
  add("time", site.time);
  add("mem", site.mem);
  add("nodes", layout.nodes);
  add("ntasks-per-node", layout.ranks_per_node);
  add("cpus-per-task", cpus_per_task(site, layout));
  // GPUs asked for by the task are hidden from its peers, which can break NCCL.
  std::vector<std::string> resources;
  if (site.gpus_per_node > 0) {
    resources.push_back(
        fmt::format("gpu:{}{}{}", site.gpu_type, site.gpu_type.empty() ? "" : ":", site.gpus_per_node));
  }
  // sbatch keeps only the last --gres, so the site's own joins ours.
  constexpr std::string_view gres = "--gres=";
  for (const auto& option : site.sbatch) {
    if (option.starts_with(gres)) resources.push_back(option.substr(gres.size()));
  }
  if (!resources.empty()) add("gres", fmt::format("{}", fmt::join(resources, ",")));
  add("output", log_pattern(submission));
  options.insert(options.end(), {"--open-mode=append", "--requeue",
                                 fmt::format("--signal=B:USR1@{}", site.warning_seconds)});
  std::ranges::copy_if(site.sbatch, std::back_inserter(options),
                       [&](const std::string& option) { return !option.starts_with(gres); });
  return options;
}

std::string directive(const std::string& option) {
  std::ostringstream line;
  line << "#SBATCH ";
  if (option.find_first_of(" \t\"'#\\") == std::string::npos) {
    line << option;
  } else {
    line << std::quoted(option);
  }
  return line.str();
}

Strings launcher_command(const Site& site, const JobLayout& layout, const fs::path& mpirun) {
  if (layout.ranks == 1) return {};
  Strings words;
  if (site.launcher == "mpirun") {
    words = {mpirun,
             "-n",
             std::to_string(layout.ranks),
             "--map-by",
             fmt::format("ppr:{}:node", layout.ranks_per_node),
             "--bind-to",
             "none",
             "--allow-run-as-root"};
  } else {
    // --wait ends a rank that hangs on its way out, when no other is left to watch it.
    words = {"srun",       "--mpi=pmix",   "--kill-on-bad-exit=1",
             "--wait=300", "--export=ALL", fmt::format("--ntasks={}", layout.ranks)};
    // Some releases of srun don't take this from the job.
    if (const int cpus = cpus_per_task(site, layout); cpus > 0)
      words.push_back(fmt::format("--cpus-per-task={}", cpus));
  }
  words.insert(words.end(), site.launcher_options.begin(), site.launcher_options.end());
  return words;
}

/// The fields of CUDA_VISIBLE_DEVICES that the run keeps, as `cut` counts them. Empty for all of them.
std::string gpu_fields(const JobLayout& layout, int run) {
  std::vector<int> gpus = layout.gpus_of(run);
  if (std::ssize(gpus) == layout.gpus_per_node) return "";
  for (int& gpu : gpus) ++gpu;
  return fmt::format("{}", fmt::join(gpus, ","));
}

std::string task_cases(const Site& site, const JobLayout& layout, std::span<const JobTask> tasks) {
  Strings lines;
  for (int slot = 0; slot < std::ssize(tasks); ++slot) {
    const JobTask& task = tasks[slot];
    const int run = slot % layout.runs;
    Strings words{std::to_string(slot), task.label, task.output, task.needs, gpu_fields(layout, run)};
    words.insert(words.end(), task.arguments.begin(), task.arguments.end());
    if (task.threads == 0 && cpus_per_task(site, layout) > 0) {
      words.push_back(fmt::format("threads={}", std::max(1, site.cpus_per_task)));
    }
    if (run == 0) lines.push_back(fmt::format("  {})", slot / layout.runs));
    lines.push_back("    start " + shell_quoted(words));
    if (run + 1 == layout.runs || slot + 1 == std::ssize(tasks)) lines.back() += " ;;";
  }
  return fmt::format("{}", fmt::join(lines, "\n"));
}

}  // namespace

JobScript make_job_script(const Site& site, const JobLayout& layout, const Submission& submission,
                          std::span<const JobTask> tasks, const Strings& scheduling, const fs::path& program,
                          const fs::path& mpirun) {
  const Strings options = sbatch_options(site, layout, submission, scheduling);
  Strings directives(options.size());
  std::ranges::transform(options, directives.begin(), directive);
  return {options, fill_fields(embedded_files().at("slurm/job.sh.in"),
                               {{"# @DIRECTIVES@", fmt::format("{}", fmt::join(directives, "\n"))},
                                {"# @SETUP@", fmt::format("{}", fmt::join(site.setup, "\n"))},
                                {"@SECONDS_TO_SAVE@", std::to_string(site.warning_seconds * 3 / 4)},
                                {"@PROGRAM@", shell_quoted({program})},
                                {"@FOLDER@", shell_quoted({submission.folder})},
                                {"@LAUNCHER@", shell_quoted(launcher_command(site, layout, mpirun))},
                                {"  # @TASKS@", task_cases(site, layout, tasks)}})};
}

}  // namespace kshot
