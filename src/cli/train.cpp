#include "kshot/cli/command.hpp"
#include "kshot/cli/ranks.hpp"
#include "kshot/core/recipe.hpp"
#include "kshot/train/run.hpp"

namespace kshot {
namespace {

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
      // The episodes of a step don't limit the ranks of a pre-training.
      [&](int ranks) { check_request(request, request.only_pretrain ? 1 : ranks); });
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
                 {"only-pretrain", "", "pre-train into RUN, and stop"}},
     .takes_settings = true,
     .run = train}};

}  // namespace
}  // namespace kshot
