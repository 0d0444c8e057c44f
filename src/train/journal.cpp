#include "kshot/train/journal.hpp"

#include <utility>

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include "kshot/core/error.hpp"
#include "kshot/core/files.hpp"
#include "kshot/core/program.hpp"
#include "kshot/core/progress.hpp"
#include "kshot/eval/evaluation.hpp"

namespace kshot {
namespace {

/// Results come first, so that being killed while removing these never leaves a result without its run.
std::vector<fs::path> products_of(const RunFolder& folder) {
  return {folder.result_file(),     folder.evaluations(), folder.best_checkpoint(),
          folder.last_checkpoint(), folder.metrics(),     folder.pretraining()};
}

void discard_run(const RunFolder& folder, bool keep_pretraining) {
  for (const auto& path : products_of(folder)) {
    if (!keep_pretraining || path != folder.pretraining()) fs::remove_all(path);
  }
}

/// The files that we would overwrite must be a run's. Its checkpoint vouches for a damaged settings.toml.
void check_is_run_folder(const RunFolder& folder) {
  if (folder.has_own_settings() || stored_record(folder)) return;
  std::vector<fs::path> paths = products_of(folder);
  paths.push_back(folder.settings());
  for (const auto& path : paths) {
    if (fs::exists(path))
      throw InputError("{} is not part of a kshot run; choose another --out", path.string());
  }
}

}  // namespace

void check_same_run(const RunFolder& folder, const RunRecord& stored, const RunRecord& wanted,
                    const Settings& settings, Stage stage, bool reuse) {
  const auto* remedy =
      stage == Stage::pretrain ? "--rerun (and --only-pretrain, if it is shared)" : "--rerun";
  if (stored.origin.run_identity != wanted.origin.run_identity) {
    auto changes = changed_settings(stored, settings, stage);
    if (changes.empty()) changes.emplace_back("its data, its initial weights or its stage differs");
    throw InputError("{} holds another run: {}. Choose another folder, or replace that run with {}",
                     folder.path().string(), fmt::join(changes, "; "), remedy);
  }
  if (!reuse && !stored.origin.source_hash.ends_with(source_hash())) {
    throw InputError(
        "{} was made by another build of kshot ({}; this is {}). Keep it with --reuse, or start again "
        "with {}",
        folder.path().string(), stored.origin.source_hash, source_hash(), remedy);
  }
}

Journal::Journal(const World& world, RunFolder folder, const RunRecord& fresh, const Settings& settings,
                 Stage stage, Reruns reruns)
    : world_(world), folder_(std::move(folder)), record_(fresh) {
  world.on_root([&] { open(settings, stage, reruns); });
  record_ = nlohmann::json::parse(world.broadcast(nlohmann::json(record_).dump())).get<RunRecord>();
  record_.pack_folder = fresh.pack_folder;
  if (record_.step == 0 || record_.finished()) return;
  record_.origin.resumed_from.push_back(record_.step);
  record_.origin.source_hash = with_this_build(record_.origin.source_hash);
  record_.origin.ranks = fresh.origin.ranks;
  record_.origin.device = fresh.origin.device;
  record_.origin.collective = fresh.origin.collective;
  record_.origin.job = fresh.origin.job;
}

void Journal::open(const Settings& settings, Stage stage, Reruns reruns) {
  if (fs::exists(folder_.path()) && !fs::is_directory(folder_.path())) {
    throw InputError("{} is a file, not a folder", folder_.path().string());
  }
  claim_.emplace(folder_.path());
  check_is_run_folder(folder_);
  // What a killed writer left.
  for (const char* prefix : {".last.", ".best."}) remove_files(folder_.path(), prefix, ".tmp");
  if (reruns.rerun) discard_run(folder_, reruns.keep_pretraining);
  if (const auto stored = stored_record(folder_)) {
    check_same_run(folder_, *stored, record_, settings, stage, reruns.reuse);
    record_ = *stored;
  }
  if (record_.step > 0 && !record_.finished() && !fs::exists(folder_.last_checkpoint())) {
    throw InputError("{} is missing, so the run can't resume; restore it, or train again with --rerun",
                     folder_.last_checkpoint().string());
  }
  folder_.write_settings(to_toml(settings), record_.origin.pack_hash);
  if (record_.finished()) return;
  metrics_.emplace(folder_, MetricsMark{record_.metrics_bytes, record_.origin.metrics_checksum},
                   record_.seconds);
}

void Journal::restore(const NamedTensors& weights, const NamedTensors& state) {
  if (record_.step == 0) return;
  if (record_.finished() && !world_.any(world_.is_root() && fs::exists(folder_.last_checkpoint()))) return;
  const Checkpoint last = read_checkpoint(world_, folder_.last_checkpoint());
  const at::NoGradGuard no_grad;
  for (const auto* tensors : {&weights, &state}) {
    for (const auto& [name, tensor] : *tensors) tensor.copy_(last.tensors.at(name));
  }
  // The last checkpoint is written first, so the best one may be a moment behind it.
  write([&] {
    if (record_.origin.best_step != record_.step) return;
    if (!fs::exists(folder_.best_checkpoint()) ||
        read_checkpoint(folder_.best_checkpoint()).record.step != record_.step) {
      save_checkpoint(folder_.best_checkpoint(), {weights, last.record});
    }
  });
}

void Journal::log(const nlohmann::json& line) {
  write([&] { metrics_.value().add(line); });
}

void Journal::save(const NamedTensors& weights, const NamedTensors& state) {
  write([&] {
    const MetricsMark mark = metrics_.value().mark();
    record_.metrics_bytes = mark.bytes;
    record_.origin.metrics_checksum = mark.checksum;
    Checkpoint last{weights, record_};
    last.tensors.insert(state.begin(), state.end());
    save_checkpoint(folder_.last_checkpoint(), last);
    if (record_.origin.best_step == record_.step)
      save_checkpoint(folder_.best_checkpoint(), {weights, record_});
  });
}

void Journal::write(const std::function<void()>& write) const {
  world_.on_root([&] {
    if (claim_) claim_->check();
    write();
  });
}

}  // namespace kshot
