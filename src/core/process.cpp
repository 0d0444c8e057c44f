#include "core/process.hpp"

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <sstream>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/files.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

std::vector<char*> c_strings(Strings& words) {
  std::vector<char*> pointers;
  for (auto& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::optional<int> reap(pid_t process, int flags) {
  int status = 0;
  pid_t ended = -1;
  while (ended < 0) {
    ended = ::waitpid(process, &status, flags);
    if (ended < 0 && errno != EINTR) throw Failure("lost track of process {}", process);
  }
  if (ended == 0) return std::nullopt;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

std::string node_name() {
  if (const char* name = std::getenv("SLURMD_NODENAME")) return name;
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

Strings environment_without(const std::function<bool(std::string_view)>& drop) {
  Strings entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!drop || !drop(*entry)) entries.emplace_back(*entry);
  }
  return entries;
}

pid_t start_process(Strings command, Strings environment, const fs::path& log, int orphan_signal) {
  const auto arguments = c_strings(command);
  const auto variables = c_strings(environment);
  const std::string complaint = fmt::format("kshot: cannot run {}\n", command.front());
  const int output = log.empty() ? -1 : ::open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (output < 0 && !log.empty()) throw Failure("cannot write {}", log.string());
  const pid_t child = ::fork();
  if (child == 0) {
    ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, orphan_signal);
    ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO);
    if (output >= 0) {
      ::dup2(output, STDOUT_FILENO);
      ::dup2(output, STDERR_FILENO);
    }
    ::execvpe(arguments.front(), arguments.data(), variables.data());
    std::ignore = ::write(STDERR_FILENO, complaint.data(), complaint.size());
    ::_exit(127);
  }
  if (output >= 0) ::close(output);
  if (child < 0) throw Failure("cannot start {}: too many processes, or too little memory", command.front());
  return child;
}

std::optional<int> exit_status(pid_t process) { return reap(process, WNOHANG); }

Captured capture(Strings command, Strings environment) {
  const TemporaryFolder scratch;
  const fs::path output = scratch.path() / "output";
  const auto status = reap(start_process(std::move(command), std::move(environment), output), 0);
  return {status.value_or(1), lines_of(read_file(output))};
}

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  std::istringstream stream{std::string(text)};
  for (std::string line; std::getline(stream, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (!line.empty()) lines.push_back(line);
  }
  return lines;
}

}  // namespace kshot
