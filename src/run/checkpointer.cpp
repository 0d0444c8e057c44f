#include "run/checkpointer.hpp"

#include <utility>

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include "core/files.hpp"
#include "core/program.hpp"
#include "core/progress.hpp"
#include "kshot/core/error.hpp"
#include "run/trained_run.hpp"
#include "store/identity.hpp"

namespace kshot {
namespace {

/// Results come first, so that being killed while removing these never leaves a result without its run.
std::vector<fs::path> products_of(const RunFolder& folder) {
  return {folder.result_file(), folder.evaluations(),     folder.best_checkpoint(),
          folder.best_so_far(), folder.last_checkpoint(), folder.metrics()};
}

/// Refuses to overwrite files unless the settings or a checkpoint show that they are a run's.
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

void check_same_run(const RunFolder& folder, const RunRecord& stored, const Result& wanted,
                    const Settings& settings, bool reuse) {
  const bool is_last_phase = wanted.phase == phases_of(settings).back().name;
  const auto* remedy = is_last_phase ? "--rerun" : "--rerun (and --only-pretrain, if it is shared)";
  if (current_identity(stored.origin) != wanted.run_identity) {
    auto changes =
        changed_settings(stored, settings, wanted.phase == "pretrain" ? Stage::pretrain : Stage::train);
    if (changes.empty()) changes.emplace_back("its data, its initial weights or its phase differs");
    throw InputError("{} holds another run: {}. Choose another folder, or replace that run with {}",
                     folder.path().string(), fmt::join(changes, "; "), remedy);
  }
  if (!reuse && !ends_in_this_build(stored.origin.source_hash)) {
    throw InputError(
        "{} was made by another build of kshot ({}; this is {}). Keep it with --reuse, or start again "
        "with {}",
        folder.path().string(), stored.origin.source_hash, source_hash(), remedy);
  }
}

Checkpointer::Checkpointer(const World& world, RunFolder folder, const RunRecord& fresh,
                           const Settings& settings, Reruns reruns)
    : world_(world),
      folder_(std::move(folder)),
      record_(fresh),
      is_last_phase_(fresh.origin.phase == phases_of(settings).back().name) {
  world.on_root([&] { open(settings, reruns); });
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

void Checkpointer::open(const Settings& settings, Reruns reruns) {
  if (fs::exists(folder_.path()) && !fs::is_directory(folder_.path())) {
    throw InputError("{} is a file, not a folder", folder_.path().string());
  }
  claim_.emplace(folder_.path());
  check_is_run_folder(folder_);
  // What a killed writer left.
  for (const char* prefix : {".last.", ".best"}) remove_files(folder_.path(), prefix, ".tmp");
  if (reruns.rerun) {
    for (const auto& path : products_of(folder_)) fs::remove_all(path);
  }
  if (const auto stored = stored_record(folder_)) {
    check_same_run(folder_, *stored, record_.origin, settings, reruns.reuse);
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

void Checkpointer::restore(const NamedTensors& weights, const NamedTensors& state) {
  if (record_.step == 0) return;
  if (record_.finished() && !world_.any(world_.is_root() && fs::exists(folder_.last_checkpoint()))) return;
  Checkpoint last = read_checkpoint(world_, folder_.last_checkpoint());
  if (std::ranges::any_of(weights, [&](const auto& weight) { return !last.tensors.contains(weight.first); }))
    last.tensors.merge(read_checkpoint(world_, best()).tensors);
  const at::NoGradGuard no_grad;
  for (const auto* tensors : {&weights, &state}) {
    for (const auto& [name, tensor] : *tensors) tensor.copy_(last.tensors.at(name));
  }
  // The last checkpoint is written first, so the best one may be a moment behind it.
  write([&] {
    if (record_.origin.best_step != record_.step) return;
    if (!fs::exists(best()) || read_checkpoint(best()).record.step != record_.step)
      save_checkpoint(best(), {weights, last.record});
  });
}

fs::path Checkpointer::best() const {
  return is_last_phase_ || fs::exists(folder_.best_checkpoint()) ? folder_.best_checkpoint()
                                                                 : folder_.best_so_far();
}

void Checkpointer::log(const nlohmann::json& line) {
  write([&] { metrics_.value().add(line); });
}

void Checkpointer::mark_metrics() {
  const MetricsMark mark = metrics_.value().mark();
  record_.metrics_bytes = mark.bytes;
  record_.origin.metrics_checksum = mark.checksum;
}

void Checkpointer::save(const NamedTensors& weights, const NamedTensors& frozen, const NamedTensors& state) {
  write([&] {
    mark_metrics();
    Checkpoint last{weights, record_};
    if (fs::exists(best()))
      std::erase_if(last.tensors, [&](const auto& weight) { return frozen.contains(weight.first); });
    last.tensors.insert(state.begin(), state.end());
    save_checkpoint(folder_.last_checkpoint(), last);
    if (record_.origin.best_step == record_.step) save_checkpoint(best(), {weights, record_});
  });
}

void Checkpointer::save_only_best(const NamedTensors& weights) {
  write([&] {
    mark_metrics();
    save_checkpoint(best(), {weights, record_});
    fs::remove(folder_.last_checkpoint());
  });
}

void Checkpointer::finish() const {
  write([&] {
    if (best() != folder_.best_checkpoint()) fs::rename(best(), folder_.best_checkpoint());
  });
}

void Checkpointer::write(const std::function<void()>& write) const {
  world_.on_root([&] {
    if (claim_) claim_->check();
    write();
  });
}

}  // namespace kshot
