#include "kshot/sweep/job_script.hpp"

#include <algorithm>
#include <iomanip>
#include <map>
#include <sstream>

#include <fmt/ranges.h>

#include "kshot/core/error.hpp"
#include "kshot/core/files.hpp"
#include "kshot/core/program.hpp"
#include "kshot/sweep/shell.hpp"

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

Strings sbatch_options(const Site& site, const Submission& submission, const Strings& scheduling) {
  Strings options{"--job-name=" + submission.owner};
  options.insert(options.end(), scheduling.begin(), scheduling.end());
  const auto add = [&]<class T>(std::string_view name, const T& value) {
    if (value != T{}) options.push_back(fmt::format("--{}={}", name, value));
  };
  add("partition", site.partition);
  add("account", site.account);
  add("time", site.time);
  add("mem", site.mem);
  add("nodes", site.nodes);
  add("ntasks-per-node", site.ranks_per_node);
  add("cpus-per-task",
      std::max(site.cpus_per_task, submission.tasks_per_job > 1 ? 1 : 0) * submission.tasks_per_job);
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

Strings launcher_words(const Site& site, const fs::path& mpirun) {
  if (site.ranks() == 1) return {};
  Strings words;
  if (site.launcher == "mpirun") {
    words = {mpirun,
             "-n",
             std::to_string(site.ranks()),
             "--map-by",
             fmt::format("ppr:{}:node", site.ranks_per_node),
             "--bind-to",
             "none",
             "--allow-run-as-root"};
  } else {
    // --wait ends a rank that hangs on its way out, when no other is left to watch it.
    words = {"srun",       "--mpi=pmix",   "--kill-on-bad-exit=1",
             "--wait=300", "--export=ALL", fmt::format("--ntasks={}", site.ranks())};
    // Some releases of srun don't take this from the job.
    if (site.cpus_per_task > 0) words.push_back(fmt::format("--cpus-per-task={}", site.cpus_per_task));
  }
  words.insert(words.end(), site.launcher_options.begin(), site.launcher_options.end());
  return words;
}

std::string task_cases(const Site& site, const Submission& submission, std::span<const JobTask> tasks) {
  Strings lines;
  for (size_t slot = 0; slot < tasks.size(); ++slot) {
    const JobTask& task = tasks[slot];
    Strings words{std::to_string(slot), task.label, task.output};
    words.insert(words.end(), task.arguments.begin(), task.arguments.end());
    if (task.threads == 0 && (site.cpus_per_task > 0 || submission.tasks_per_job > 1)) {
      words.push_back(fmt::format("threads={}", std::max(1, site.cpus_per_task)));
    }
    if (slot % submission.tasks_per_job == 0)
      lines.push_back(fmt::format("  {})", slot / submission.tasks_per_job));
    lines.push_back("    start " + shell_quoted(words));
    if ((slot + 1) % submission.tasks_per_job == 0 || slot + 1 == tasks.size()) lines.back() += " ;;";
  }
  return fmt::format("{}", fmt::join(lines, "\n"));
}

}  // namespace

JobScript make_job_script(const Site& site, const Submission& submission, std::span<const JobTask> tasks,
                          const Strings& scheduling, const fs::path& program, const fs::path& mpirun) {
  const Strings options = sbatch_options(site, submission, scheduling);
  Strings directives(options.size());
  std::ranges::transform(options, directives.begin(), directive);
  return {options, fill_fields(embedded_files().at("slurm/job.sh.in"),
                               {{"# @DIRECTIVES@", fmt::format("{}", fmt::join(directives, "\n"))},
                                {"# @SETUP@", fmt::format("{}", fmt::join(site.setup, "\n"))},
                                {"@SECONDS_TO_SAVE@", std::to_string(site.warning_seconds * 3 / 4)},
                                {"@PROGRAM@", shell_quoted({program})},
                                {"@FOLDER@", shell_quoted({submission.folder})},
                                {"@LAUNCHER@", shell_quoted(launcher_words(site, mpirun))},
                                {"  # @TASKS@", task_cases(site, submission, tasks)}})};
}

}  // namespace kshot
