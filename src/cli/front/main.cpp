// Loading libtorch and MPI takes most of a second. This small program runs the commands that need neither,
// and hands every other one to the whole program.

#include <cerrno>
#include <system_error>

#include <unistd.h>

#include "core/program.hpp"
#include "kshot/cli/command.hpp"
#include "kshot/core/error.hpp"

int main(int argc, char** argv) {
  const auto& commands = kshot::Registry<kshot::Command>::all();
  if ((argc > 1 && commands.contains(argv[1])) ||
      (argc > 2 && commands.contains(fmt::format("{} {}", argv[1], argv[2])))) {
    return kshot::run_command_line(argc, argv);
  }
  const auto whole = kshot::program_path().parent_path().parent_path() / "libexec/kshot-whole";
  ::execv(whole.c_str(), argv);
  const std::string cause = std::generic_category().message(errno);
  return static_cast<int>(kshot::report_error(kshot::Failure(
      "cannot start {}: {}; bin/kshot needs the libexec folder beside bin", whole.string(), cause)));
}
