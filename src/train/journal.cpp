#include "kshot/train/journal.hpp"

#include <fstream>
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

constexpr std::string_view settings_heading = "# The resolved settings of a kshot run";

void discard_run(const RunFolder& folder) {
  // Results first, so that being killed here never leaves a result without its run.
  for (const auto& path : {folder.result_file(), folder.evaluations(), folder.best_checkpoint(),
                           folder.last_checkpoint(), folder.metrics(), folder.path() / "pretrain"}) {
    fs::remove_all(path);
  }
}

/// The files that we would overwrite must be a run's.
void check_is_run_folder(const RunFolder& folder) {
  if (fs::exists(folder.settings()) && read_file(folder.settings()).starts_with(settings_heading)) return;
  for (const auto& path : {folder.settings(), folder.metrics(), folder.result_file(), folder.evaluations(),
                           folder.best_checkpoint(), folder.last_checkpoint(), folder.path() / "pretrain"}) {
    if (fs::exists(path))
      throw InputError("{} is not part of a kshot run; choose another --out", path.string());
  }
}

/// What a killed writer left.
void remove_temporaries(const fs::path& folder) {
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (name.ends_with(".tmp") && (name.starts_with(".last.") || name.starts_with(".best.")))
      fs::remove(entry.path());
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
  record_.origin.job = fresh.origin.job;
}

void Journal::open(const Settings& settings, Stage stage, Reruns reruns) {
  if (fs::exists(folder_.path()) && !fs::is_directory(folder_.path())) {
    throw InputError("{} is a file, not a folder", folder_.path().string());
  }
  claim_.emplace(folder_.path());
  check_is_run_folder(folder_);
  remove_temporaries(folder_.path());
  if (reruns.rerun) discard_run(folder_);
  if (const auto stored = stored_record(folder_)) {
    check_same_run(folder_, *stored, record_, settings, stage, reruns.reuse);
    record_ = *stored;
  }
  write_file(folder_.settings(),
             fmt::format("{} (format 1, kshot {}, source {}, pack {}).\n{}", settings_heading,
                         program_version(), source_hash(), record_.origin.pack_hash, to_toml(settings)));
  // Lines after the checkpoint will be written again. A crash of the machine may have cut the last one short.
  std::string metrics = fs::exists(folder_.metrics()) ? read_file(folder_.metrics()) : "";
  if (!record_.finished()) metrics.resize(std::min<size_t>(metrics.size(), record_.metrics_bytes));
  write_file(folder_.metrics(), metrics.substr(0, metrics.rfind('\n') + 1));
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
  write([&] {
    std::ofstream file(folder_.metrics(), std::ios::app);
    file << line.dump() << '\n';
    file.close();
    if (!file) throw Failure("cannot write {}; is the disk full?", folder_.metrics().string());
  });
}

void Journal::save(const NamedTensors& weights, const NamedTensors& state) {
  write([&] {
    record_.metrics_bytes = static_cast<int64_t>(fs::file_size(folder_.metrics()));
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
