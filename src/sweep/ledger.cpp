#include "kshot/sweep/ledger.hpp"

#include <nlohmann/json.hpp>

#include "kshot/core/error.hpp"
#include "kshot/core/files.hpp"
#include "kshot/core/hash.hpp"
#include "kshot/core/program.hpp"
#include "kshot/store/stored_format.hpp"

namespace kshot {
namespace {

constexpr StoredFormat batch_format{1, "remove it once its jobs have ended"};
constexpr std::string_view batch_file = "batch.json";
/// Unlike the program's path, this still opens after a rebuild has replaced the file.
constexpr std::string_view running_program = "/proc/self/exe";

const std::string& running_program_digest() {
  static const std::string hash = file_digest(running_program);
  return hash;
}

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Batch, on_slurm, owner, cluster, tasks_per_job, ids, source_hash)

void Batch::save() const {
  fs::create_directories(folder);
  batch_format.write_json(folder / batch_file, *this, -1);
}

bool Batch::was_accepted() const { return fs::exists(folder / batch_file) && !fs::exists(refusal_file()); }

Ledger::Ledger(const fs::path& folder) : folder_(fs::weakly_canonical(fs::absolute(folder))) {
  for (const auto& [number, path] : numbered_entries(folder_ / "jobs")) {
    last_number_ = number;
    if (!fs::exists(path / batch_file)) continue;
    Batch& batch = batches_.emplace_back(Batch{.folder = path});
    batch_format.read_json(path / batch_file, [&](const nlohmann::json& json) { json.get_to(batch); });
    if (batch.tasks_per_job == 0) batch_format.throw_damaged(path / batch_file, "its jobs have no tasks");
    note_attempts(batch);
  }
}

std::optional<Attempt> Ledger::latest(const std::string& id) const {
  const auto found = latest_.find(id);
  return found == latest_.end() ? std::nullopt : std::optional(found->second);
}

Batch& Ledger::add(std::span<const BatchTask> tasks) {
  Batch& batch =
      batches_.emplace_back(Batch{.folder = folder_ / "jobs" / fmt::format("{:04}", ++last_number_)});
  batch.source_hash = source_hash();
  for (const BatchTask& task : tasks) batch.ids.push_back(task.id);
  note_attempts(batch);
  return batch;
}

void Ledger::withdraw_last() {
  fs::remove(batches_.back().folder / batch_file);
  fs::remove_all(batches_.back().folder);
  batches_.pop_back();
  --last_number_;
  latest_.clear();
  for (const Batch& batch : batches_) note_attempts(batch);
}

fs::path Ledger::frozen_program() const {
  return folder_ / "jobs" / ("program-" + running_program_digest().substr(0, 16)) / "kshot";
}

void Ledger::freeze_program() const {
  const fs::path copy = frozen_program();
  if (fs::exists(copy) && file_digest(copy) == running_program_digest()) return;
  fs::create_directories(copy.parent_path());
  replace_file(copy, [](const fs::path& temporary) {
    fs::copy_file(running_program, temporary);
    fs::permissions(temporary, fs::perms::owner_write, fs::perm_options::add);
  });
}

void Ledger::note_attempts(const Batch& batch) {
  for (size_t slot = 0; slot < batch.ids.size(); ++slot) latest_[batch.ids[slot]] = {&batch, slot};
}

}  // namespace kshot
