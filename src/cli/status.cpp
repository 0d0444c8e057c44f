#include <algorithm>

#include "formats/json.hpp"
#include "kshot/cli/command.hpp"
#include "kshot/core/error.hpp"
#include "sweep/run_list.hpp"

namespace kshot {
namespace {

void print_run(const SweepRun& run) {
  const TaskStatus& status = run.status;
  fmt::print("{:<8} {}{}{}\n", name_of(status.state), run.label,
             status.job.empty() ? "" : " (job " + status.job + ")",
             status.cause.empty() ? "" : ": " + status.cause);
  if (status.state == TaskState::failed) fmt::print("{:<8} log: {}\n", "", status.log.string());
}

void print_unfinished(std::vector<SweepRun> runs) {
  constexpr int most_of_a_state = 20;
  std::erase_if(runs, [](const SweepRun& run) { return run.status.state == TaskState::done; });
  std::ranges::stable_sort(runs, {}, [](const SweepRun& run) { return run.status.state; });
  std::map<TaskState, int> seen;
  for (const SweepRun& run : runs) {
    const int count = ++seen[run.status.state];
    if (count <= most_of_a_state) print_run(run);
    if (count == most_of_a_state + 1)
      fmt::print("{:<8} and more; --json lists all\n", name_of(run.status.state));
  }
}

void print_status_json(const std::vector<SweepRun>& runs) {
  nlohmann::json json{{"counts", nlohmann::json::object()}, {"runs", nlohmann::json::array()}};
  for (const auto& [state, count] : count_states(runs)) json["counts"][name_of(state)] = count;
  for (const SweepRun& run : runs) {
    json["runs"].push_back({{"run", run.id},
                            {"label", run.label},
                            {"pretraining", run.is_pretraining},
                            {"state", name_of(run.status.state)},
                            {"cause", run.status.cause},
                            {"job", run.status.job},
                            {"log", run.status.log.string()}});
  }
  fmt::print("{}\n", json_text(json, 2));
}

void status(const Arguments& arguments) {
  const SweepIndex index = read_sweep_index(arguments.operands[0]);
  const auto runs = list_runs(index, arguments.operands[0]);
  if (arguments.has("json")) return print_status_json(runs);
  print_unfinished(runs);
  fmt::print("{}\n", summarise(runs));
}

const Registry<Command> status_command{"status",
                                       {.summary = "say which of a sweep's runs are not done, and why",
                                        .operands = {"DIR"},
                                        .options = {{"json", "", "list every run, as JSON"}},
                                        .run = status}};

}  // namespace
}  // namespace kshot
