#include "kshot/cli/command.hpp"
#include "kshot/cli/ranks.hpp"
#include "kshot/core/error.hpp"
#include "kshot/core/recipe.hpp"
#include "kshot/store/identity.hpp"
#include "kshot/train/run.hpp"

namespace kshot {
namespace {

/// A queued run would otherwise store results of other data in the folder that is named after the planned
/// data.
void check_planned(const TrainRequest& request, const std::string& planned) {
  if (planned.empty() || identity(request.settings, Pack(request.pack), Stage::eval) == planned) return;
  throw InputError(
      "{}, or the file of initial weights, has changed since the sweep planned this run. Restore it, or run "
      "'kshot sweep' again to plan with what is there now",
      request.pack.string());
}

void train(const Arguments& arguments) {
  TrainRequest request{.settings = load_recipe(arguments.operands[0], arguments.overrides).pinned(),
                       .pack = arguments.text("data"),
                       .out = arguments.text("out"),
                       .reruns = {.rerun = arguments.has("rerun"), .reuse = arguments.has("reuse")},
                       .pretrained = arguments.text("pretrained"),
                       .only_pretrain = arguments.has("only-pretrain")};
  for (const auto& file : arguments.texts("evaluate")) {
    request.evaluations.push_back(load_recipe(file, arguments.overrides).pinned());
  }
  run_on_ranks(
      launch_of(arguments, request.settings), [&](const World& world) { train_run(request, world); },
      [&](int ranks) {
        check_planned(request, arguments.text("planned"));
        // The episodes of a step don't limit the ranks of a pre-training.
        check_request(request, request.only_pretrain ? 1 : ranks);
      });
}

const Registry<Command> train_command{
    "train",
    {.summary = "train a model, or resume its training, and evaluate its best checkpoint",
     .operands = {"RECIPE"},
     .options = {{"data", "PACK", "the pack to train on", true},
                 {"out", "RUN", "the run's folder", true},
                 ranks_option,
                 {"rerun", "", "discard the run that is in the folder"},
                 {"reuse", "", "keep that run although another build of kshot made it"},
                 {.name = "evaluate",
                  .value = "RECIPE",
                  .help = "also evaluate with these eval keys",
                  .repeatable = true},
                 {"pretrained", "DIR", "keep the pre-training here, so that runs can share it"},
                 {"only-pretrain", "", "pre-train into RUN, and stop"},
                 {"planned", "IDENTITY",
                  "refuse if the data differs from what a sweep planned this run with"}},
     .takes_settings = true,
     .run = train}};

}  // namespace
}  // namespace kshot
