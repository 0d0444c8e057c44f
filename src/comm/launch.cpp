#include "comm/launch.hpp"

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

#include <unistd.h>

#include "comm/stop_signal.hpp"
#include "core/program.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

int count_in_variable(const char* name) {
  const char* count = std::getenv(name);
  return count == nullptr ? 0 : static_cast<int>(std::strtol(count, nullptr, 10));
}

/// Whether this was typed in the shell of `srun --pty`, whose other tasks don't run it.
bool is_in_srun_shell() {
  return std::getenv("SLURM_PTY_PORT") != nullptr && count_in_variable("SLURM_TASK_PID") != getpid();
}

/// mpirun reaches a job's other nodes with srun, which inside a step would wait for that step to end.
bool can_use_other_nodes() {
  return count_in_variable("SLURM_JOB_NUM_NODES") > 1 && count_in_variable("SLURM_STEP_NUM_TASKS") == 0;
}

void run_under_mpirun(int ranks, const Strings& words) {
  catch_stop_signals();
  if (isatty(STDERR_FILENO) == 1) setenv("KSHOT_TERMINAL", "1", 0);
  // Ctrl-C must not reach mpirun, which would kill its ranks before they had saved.
  const pid_t mpirun =
      start_process(mpirun_command(ranks, program_path(), words), environment_without(), {}, SIGTERM);
  bool relayed = false;
  std::optional<int> status;
  for (; !status; status = exit_status(mpirun)) {
    if (stop_requested() && !relayed) relayed = kill(mpirun, SIGUSR1) == 0;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  const auto code = static_cast<ExitCode>(*status);
  if (code == ExitCode::done) return;
  // The rank that failed has said why.
  if (code == ExitCode::failed || code == ExitCode::bad_input || code == ExitCode::resumable)
    throw Error(code, "");
  stop_if_requested();
  throw Failure("a rank was killed, perhaps for lack of memory; run the same command to carry on");
}

}  // namespace

int launched_tasks() {
  if (const int ranks = count_in_variable("OMPI_COMM_WORLD_SIZE"); ranks > 0) return ranks;
  if (is_in_srun_shell()) return 1;
  if (const int ranks = count_in_variable("PMI_SIZE"); ranks > 0) return ranks;
  return std::max(1, count_in_variable("SLURM_STEP_NUM_TASKS"));
}

std::filesystem::path find_mpirun() {
  if (!std::filesystem::exists(KSHOT_MPIRUN)) {
    throw Failure("{} is gone; start the ranks with your own mpirun or srun, without --ranks", KSHOT_MPIRUN);
  }
  return KSHOT_MPIRUN;
}

Strings mpirun_command(int ranks, const std::filesystem::path& program, const Strings& words) {
  // Left to itself, mpirun binds each of two ranks to one core, and refuses root and more ranks than cores.
  Strings command{find_mpirun().string(),
                  "-n",
                  std::to_string(ranks),
                  "--bind-to",
                  "none",
                  "--oversubscribe",
                  "--allow-run-as-root",
                  "--stdin",
                  "none"};
  if (!can_use_other_nodes()) {
    command.insert(command.end(), {"--prtemca", "ras", "^slurm", "--prtemca", "plm", "^slurm"});
    // One machine needs no network, and probing for one takes over a second.
    command.insert(command.end(), {"--mca", "pml", "ob1", "--mca", "btl", "self,sm"});
  }
  command.push_back(program.string());
  command.insert(command.end(), words.begin(), words.end());
  return command;
}

void run_on_ranks(const Launch& launch, const std::function<void(const World&)>& work,
                  const std::function<void(int)>& check) {
  const int count = static_cast<int>(launch.ranks.value_or(launched_tasks()));
  if (count > 1 && launched_tasks() == 1) {
    if (check) check(count);
    return run_under_mpirun(count, launch.words);
  }
  World::run(
      [&](const World& world) {
        world.on_root([&] {
          if (count != world.size())
            throw InputError("--ranks is {}, but the launcher started {}", count, world.size());
          if (check) check(count);
        });
        work(world);
      },
      launch.stall_seconds);
}

}  // namespace kshot
