#include "kshot/train/run.hpp"

#include <cstdlib>

#include <fmt/ranges.h>

#include "kshot/comm/stop_signal.hpp"
#include "kshot/core/error.hpp"
#include "kshot/core/files.hpp"
#include "kshot/core/program.hpp"
#include "kshot/eval/evaluation.hpp"
#include "kshot/eval/out_of_memory.hpp"
#include "kshot/store/identity.hpp"
#include "kshot/train/episodic.hpp"
#include "kshot/train/initial_weights.hpp"
#include "kshot/train/loop.hpp"
#include "kshot/train/preflight.hpp"
#include "kshot/train/pretraining.hpp"

namespace kshot {
namespace {

std::string slurm_job() {
  const char* array = std::getenv("SLURM_ARRAY_JOB_ID");
  const char* task = std::getenv("SLURM_ARRAY_TASK_ID");
  if (array != nullptr && task != nullptr) return fmt::format("{}_{}", array, task);
  const char* job = std::getenv("SLURM_JOB_ID");
  return job != nullptr ? job : "";
}

/// Loads the network's initial weights, and describes a stage that has not taken its first step.
RunRecord start_stage(const Network& network, const Objective& objective, const Feed& feed,
                      const Settings& settings, Stage stage) {
  const Pack& pack = feed.pack();
  const Runtime& runtime = feed.runtime();
  RunRecord record{.origin = {.program_version = std::string(program_version()),
                              .source_hash = std::string(source_hash()),
                              .pack_hash = pack.hash(),
                              .trained_preparation = pack.preparation(),
                              .settings = to_json(settings),
                              .ranks = runtime.world().size(),
                              .device = runtime.device().is_cuda() ? "cuda" : "cpu",
                              .precision = runtime.precision(),
                              .collective = runtime.collective(),
                              .job = slurm_job()},
                   .inputs = feed.shape(),
                   .pack_folder = fs::weakly_canonical(fs::absolute(pack.folder())).string(),
                   .steps = objective.steps()};
  for (const auto& part : parts_read(settings, stage)) {
    record.origin.pack_parts[part] = pack.part_hash(part);
    if (part != "images") record.part_details[part] = pack.part_details(part);
  }
  for (const PackClass& one : pack.classes()) {
    if (one.split != "test") record.seen_classes[one.id] = one.split;
  }
  runtime.world().together([&] {
    record.origin.outside_weights = record.part_details.contains("regions");
    load_initial_weights(network, settings, record);
    record.origin.run_identity = identity(settings, pack, stage);
    record.origin.files = files_read(settings, stage);
  });
  return record;
}

/// The pre-trained weights in `folder`, which it trains first if need be.
Checkpoint pretrain(const RunFolder& folder, const Feed& feed, Runtime& runtime, Settings settings,
                    Reruns reruns) {
  const World& world = runtime.world();
  settings.set("backbone.frozen_stages", 0);
  Network network(settings, feed.shape(), /*classifies=*/true);
  network.parameters().flatten(runtime.device());
  const auto objective = pretraining_objective(network, feed, settings);
  const RunRecord fresh = start_stage(network, *objective, feed, settings, Stage::pretrain);

  // A finished pre-training needs no claim, so that many runs can read it at once.
  if (reruns.rerun || !world.any(world.is_root() && fs::exists(folder.best_checkpoint()))) {
    Journal journal(world, folder, fresh, settings, Stage::pretrain, reruns);
    runtime.keep_precision(journal.record().origin.precision);
    explain_out_of_memory(
        "lower pretrain.batch, use more ranks, or pack the images with a smaller --size",
        [&] { train_stage(*objective, network.parameters(), runtime, settings, Stage::pretrain, journal); });
  }
  Checkpoint done = read_checkpoint(world, folder.best_checkpoint());
  world.on_root([&] { check_same_run(folder, done.record, fresh, settings, Stage::pretrain, reruns.reuse); });
  return done;
}

void start_from_pretraining(const Model& model, const Feed& feed, Runtime& runtime,
                            const TrainRequest& request, RunRecord& record) {
  const RunFolder folder(request.pretrained.empty() ? RunFolder(request.out).pretraining()
                                                    : request.pretrained);
  const Checkpoint pretrained =
      pretrain(folder, feed, runtime, request.settings, {.reuse = request.reruns.reuse});
  for (const char* prefix : {"backbone.", "classifier."}) {
    model.parameters().load(pretrained.tensors, folder.path().string(), prefix);
  }
  record.origin.source_hash = with_this_build(pretrained.record.origin.source_hash);
}

/// The result under the run's eval settings. Only the root's copy is whole.
Result evaluate_once(const TrainedRun& run, const Model& model, const Feed& feed, const Journal& journal) {
  std::optional<Result> stored;
  journal.write([&] { stored = run.folder.evaluation(blank_result(run, feed.pack()).evaluation_identity); });
  if (feed.runtime().world().any(stored.has_value())) return stored.value_or(Result{});
  const Evaluation evaluation = evaluate(run, model, feed);
  journal.write([&] { evaluation.store(run.folder); });
  return evaluation.result;
}

bool has_own_pretraining(const TrainRequest& request) {
  return request.settings[pretrain_epochs_key] > 0 && request.pretrained.empty();
}

/// Whether the run needs its folder's pre-training, and the one there is another, or is damaged.
bool must_pretrain_again(const TrainRequest& request, const Pack& pack) {
  if (!has_own_pretraining(request)) return false;
  const RunFolder folder(RunFolder(request.out).pretraining());
  const RunRecord wanted{.origin = {.run_identity = identity(request.settings, pack, Stage::pretrain)}};
  try {
    const std::optional<RunRecord> stored = stored_record(folder);
    if (!stored) return true;
    check_same_run(folder, *stored, wanted, request.settings, Stage::pretrain, request.reruns.reuse);
    if (stored->finished()) read_checkpoint(folder.best_checkpoint());
    return false;
  } catch (const InputError&) {
    return true;
  }
}

/// A run reads its initial weights again whenever it resumes, so it must not replace them.
void check_inputs_survive(const TrainRequest& request) {
  const RunFolder out(request.out);
  std::vector<RunFolder> replaced{out};
  if (request.only_pretrain || has_own_pretraining(request)) replaced.emplace_back(out.pretraining());
  const auto check = [&](std::string_view name, const fs::path& input, const RunFolder& folder) {
    if (input.empty() || !fs::exists(input)) return;
    for (const fs::path& path : {folder.path(), folder.best_checkpoint(), folder.last_checkpoint()}) {
      if (!fs::exists(path) || fs::canonical(path) != fs::canonical(input)) continue;
      throw InputError("{} is {}, which this run would replace; choose another --out", name, input.string());
    }
  };
  for (const RunFolder& folder : replaced)
    check("backbone.init", request.settings[backbone_init_key], folder);
  if (!request.only_pretrain) check("--pretrained", request.pretrained, out);
}

void run_stages(const TrainRequest& request, const World& world) {
  const Settings& settings = request.settings;
  Runtime runtime(world, settings);
  const Feed feed(runtime, Pack(request.pack), settings,
                  request.only_pretrain ? Stage::pretrain : Stage::eval);
  if (request.only_pretrain) {
    pretrain(RunFolder(request.out), feed, runtime, settings, request.reruns);
    return;
  }

  // A shared pre-training that doesn't fit must be refused before the old run is discarded.
  if (request.reruns.rerun && !request.pretrained.empty()) {
    pretrain(RunFolder(request.pretrained), feed, runtime, settings, {.reuse = request.reruns.reuse});
  }
  const auto model = make_model(settings, feed.shape(), runtime.device());
  const auto objective = episodic_objective(*model, feed, settings);
  Reruns reruns = request.reruns;
  world.on_root(
      [&] { reruns.keep_pretraining = reruns.rerun && !must_pretrain_again(request, feed.pack()); });
  Journal journal(world, RunFolder(request.out),
                  start_stage(*model, *objective, feed, settings, Stage::train), settings, Stage::train,
                  reruns);
  RunRecord& record = journal.record();
  if (record.step == 0 && settings[pretrain_epochs_key] > 0)
    start_from_pretraining(*model, feed, runtime, request, record);
  runtime.keep_precision(record.origin.precision);
  explain_out_of_memory(
      fmt::format("lower train.episodes_per_step, episode.ways, episode.shots or episode.queries{}, use more "
                  "ranks, or pack the images with a smaller --size",
                  settings[auxiliary_key] ? " or auxiliary.images" : ""),
      [&] { train_stage(*objective, model->parameters(), runtime, settings, Stage::train, journal); });

  const TrainedRun run{journal.folder(), record, settings};
  const auto best = run.load_model(runtime);
  const Result result = evaluate_once(run, *best, feed, journal);
  for (const auto& other : request.evaluations)
    evaluate_once({run.folder, record, other}, *best, feed, journal);
  journal.write([&] {
    run.folder.write_result(result);
    print_result(result);
  });
}

}  // namespace

void check_request(const TrainRequest& request, int ranks) {
  const Pack pack(request.pack);
  check_run(request.settings, pack, ranks);
  if ((request.only_pretrain || !request.pretrained.empty()) && request.settings[pretrain_epochs_key] == 0) {
    throw InputError("--pretrained and --only-pretrain need pretrain.epochs above 0");
  }
  check_inputs_survive(request);
  for (const auto& other : request.evaluations) {
    check_run(other, pack, ranks);
    if (identity(other, pack, Stage::train) != identity(request.settings, pack, Stage::train)) {
      throw InputError("a file given to --evaluate may differ from the run's settings only in eval keys");
    }
  }
}

void train_run(const TrainRequest& request, const World& world) {
  catch_stop_signals();
  explain_out_of_memory("choose a smaller backbone.name, or pack the images with a smaller --size",
                        [&] { run_stages(request, world); });
}

}  // namespace kshot
