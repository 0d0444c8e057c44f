#include "store/claim.hpp"

#include <chrono>
#include <map>
#include <thread>

#include <fcntl.h>
#include <sys/stat.h>

#include "core/files.hpp"
#include "core/parallel.hpp"
#include "core/progress.hpp"
#include "kshot/core/error.hpp"
#include "store/claim_owner.hpp"

namespace kshot {
namespace {

constexpr std::string_view claim_prefix = ".claim-";
constexpr std::string_view owner_file = "holder.json";
constexpr double heartbeat_seconds = 3;
constexpr std::chrono::seconds claim_lease{60};

struct ClaimRecord {
  ClaimOwner owner;
  fs::file_time_type heartbeat;
};

/// Nothing, if the claim is released or damaged. Opening the file makes NFS fetch its time afresh.
std::optional<ClaimRecord> read_claim(const fs::path& claim) {
  const auto owner = ClaimOwner::read(claim / owner_file);
  std::error_code gone;
  const auto heartbeat = fs::last_write_time(claim / owner_file, gone);
  if (gone || !owner) return std::nullopt;
  return ClaimRecord{*owner, heartbeat};
}

bool seems_alive(const ClaimRecord& seen, const ClaimOwner& self, fs::file_time_type now) {
  if (seen.owner.pid_scope == self.pid_scope) return seen.owner.is_running();
  return now - seen.heartbeat < claim_lease;
}

/// A null time lets the file server's clock set it, so that the nodes' clocks need not agree.
void touch(const fs::path& path) { ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0); }

/// Returns once `claim` may be superseded, and throws if it may not.
void wait_until_stale(const fs::path& claim, const ClaimOwner& self, const fs::path& clock_file) {
  const auto first = read_claim(claim);
  if (!first ||
      (!self.job.empty() && first->owner.job == self.job && first->owner.restarts < self.restarts)) {
    return;
  }
  const std::string folder = claim.parent_path();
  for (bool told = false;; told = true) {
    touch(clock_file);
    const auto seen = read_claim(claim);
    if (!seen || !seems_alive(*seen, self, fs::last_write_time(clock_file))) return;
    if (seen->owner.pid_scope == self.pid_scope || seen->heartbeat != first->heartbeat) {
      throw InputError("{} is in use by {}; wait for it to end, or stop it", folder, seen->owner.describe());
    }
    if (!told) notify(fmt::format("waiting to see whether {} still uses {}", seen->owner.describe(), folder));
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }
}

void keep_touching(const std::stop_token& stop, const fs::path& file) {
  while (sleep_unless_stopped(stop, heartbeat_seconds)) touch(file);
}

}  // namespace

struct Claim::State {
  fs::path path;
  std::string token;
  std::jthread heartbeat_thread;

  bool is_ours() const {
    const auto seen = read_claim(path);
    return seen && seen->owner.token == token;
  }
};

Claim::Claim(const fs::path& folder) : state_(std::make_unique<State>()) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw InputError("cannot create {}: {}", folder.string(), error.message());

  const TemporaryFolder staging(folder);
  const fs::path draft = staging.path() / "claim";
  ClaimOwner self = ClaimOwner::this_process();
  self.token = state_->token = staging.path().filename();
  fs::create_directory(draft);
  self.write(draft / owner_file);

  // Renaming a folder onto one that has contents fails, so each number has one winner, who is known at once.
  std::map<int64_t, fs::path> earlier;
  do {
    earlier = numbered_entries(folder, claim_prefix);
    if (!earlier.empty()) wait_until_stale(earlier.rbegin()->second, self, draft / owner_file);
    const int64_t number = earlier.empty() ? 1 : earlier.rbegin()->first + 1;
    state_->path = fs::absolute(folder) / fmt::format("{}{}", claim_prefix, number);
    fs::rename(draft, state_->path, error);
  } while (error == std::errc::directory_not_empty || error == std::errc::file_exists);
  if (error) throw Failure("cannot write {}: {}", state_->path.string(), error.message());

  for (const auto& entry : earlier) fs::remove_all(entry.second, error);
  state_->heartbeat_thread = std::jthread(keep_touching, state_->path / owner_file);
}

Claim::~Claim() {
  state_->heartbeat_thread = {};
  std::error_code ignored;
  if (!state_->is_ours()) return;
  // Emptying the folder in place would let a newcomer take its number and then lose it.
  const fs::path released = state_->path.parent_path() / state_->token;
  fs::rename(state_->path, released, ignored);
  fs::remove_all(released, ignored);
}

void Claim::check() const {
  const fs::path folder = state_->path.parent_path();
  const auto claims = numbered_entries(folder, claim_prefix);
  if (claims.empty() || claims.rbegin()->second != state_->path || !state_->is_ours()) {
    throw Failure("{} has been taken over by {}", folder.string(), owner(folder).value_or("another process"));
  }
}

std::optional<std::string> Claim::owner(const fs::path& folder) {
  const auto claims = numbered_entries(folder, claim_prefix);
  const auto seen = claims.empty() ? std::nullopt : read_claim(claims.rbegin()->second);
  if (!seen || !seems_alive(*seen, ClaimOwner::this_process(), fs::file_time_type::clock::now()))
    return std::nullopt;
  return seen->owner.describe();
}

}  // namespace kshot
