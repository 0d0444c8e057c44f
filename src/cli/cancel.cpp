#include "core/progress.hpp"
#include "kshot/cli/command.hpp"
#include "kshot/core/error.hpp"
#include "store/sweep_index.hpp"
#include "sweep/monitor.hpp"

namespace kshot {
namespace {

void cancel(const Arguments& arguments) {
  const std::string& folder = arguments.operands[0];
  if (!is_sweep_folder(folder) && JobHistory(folder).submissions().empty()) {
    throw InputError("{} is not a sweep's folder, and has no jobs", folder);
  }
  notify(cancel_jobs(folder) ? "cancelled; the command that started the work carries on from its checkpoints"
                             : "nothing is queued or running");
}

const Registry<Command> cancel_command{
    "cancel",
    {.summary = "stop a sweep's runs, and keep their checkpoints", .operands = {"DIR"}, .run = cancel}};

}  // namespace
}  // namespace kshot
