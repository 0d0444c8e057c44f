#include "store/claim_owner.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <sys/utsname.h>
#include <unistd.h>

#include "core/files.hpp"

namespace kshot {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ClaimOwner, host, pid_scope, pid, start_time, job, restarts, token)

namespace {

std::string first_line_of(const fs::path& path) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  return line;
}

/// When the process started, which tells it from a later one with the same number. Empty if it has ended.
std::string start_time_of(int pid) {
  const std::string line = first_line_of(fmt::format("/proc/{}/stat", pid));
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string field;
  if (!(fields >> field) || field == "Z" || field == "X") return "";
  constexpr int fields_from_state_to_start = 19;
  for (int skipped = 0; skipped < fields_from_state_to_start; ++skipped) fields >> field;
  return field;
}

}  // namespace

ClaimOwner ClaimOwner::this_process() {
  utsname system{};
  ::uname(&system);
  std::error_code ignored;
  const char* job = std::getenv("SLURM_JOB_ID");
  const char* restarts = std::getenv("SLURM_RESTART_COUNT");
  return {
      .host = system.nodename,
      .pid_scope = fmt::format("{} {} {}", system.nodename, first_line_of("/proc/sys/kernel/random/boot_id"),
                               fs::read_symlink("/proc/self/ns/pid", ignored).string()),
      .pid = ::getpid(),
      .start_time = start_time_of(::getpid()),
      .job = job != nullptr ? job : "",
      .restarts = restarts != nullptr ? std::stoi(restarts) : 0};
}

std::optional<ClaimOwner> ClaimOwner::read(const fs::path& file) {
  try {
    return nlohmann::json::parse(first_line_of(file)).get<ClaimOwner>();
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

void ClaimOwner::write(const fs::path& file) const { write_file(file, nlohmann::json(*this).dump()); }

bool ClaimOwner::is_running() const { return start_time_of(pid) == start_time; }

std::string ClaimOwner::describe() const {
  return fmt::format("process {} on {}{}", pid, host, job.empty() ? "" : " (Slurm job " + job + ")");
}

}  // namespace kshot
