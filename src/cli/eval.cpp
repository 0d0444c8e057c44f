#include "cli/ranks.hpp"
#include "eval/eval_run.hpp"
#include "kshot/cli/command.hpp"

namespace kshot {
namespace {

void eval(const Arguments& arguments) {
  const EvalRequest request{.run = arguments.operands[0],
                            .pack = arguments.text("data"),
                            .overrides = arguments.overrides,
                            .json = arguments.has("json"),
                            .per_class = arguments.has("per-class"),
                            .rerun = arguments.has("rerun")};
  run_on_ranks(
      launch_of(arguments, settings_from_text(arguments.overrides)),
      [&](const World& world) { eval_run(request, world); }, [&](int /*ranks*/) { check_request(request); });
}

const Registry<Command> eval_command{
    "eval",
    {.summary = "score a run's best checkpoint, with other eval settings or on another pack",
     .operands = {"RUN"},
     .options = {{"data", "PACK", "another pack than the one that it trained on"},
                 ranks_option,
                 {"json", "", "print the whole result as JSON"},
                 {"per-class", "", "add each class's accuracy and confusions"},
                 {"rerun", "", "replace the stored evaluation with these settings"}},
     .takes_settings = true,
     .run = eval}};

}  // namespace
}  // namespace kshot
