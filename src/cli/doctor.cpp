#include "doctor/doctor.hpp"

#include "cli/ranks.hpp"
#include "kshot/cli/command.hpp"
#include "kshot/core/error.hpp"
#include "runtime/gpu.hpp"

namespace kshot {
namespace {

void run_doctor(const Arguments& arguments) {
  Launch launch = launch_of(arguments);
  launch.stall_seconds = 2 * doctor_patience_seconds;
  bool passed = true;
  if (launched_tasks() == 1) {
    passed = check_machine();
    if (!launch.ranks) launch.ranks = std::max(2, gpu_count());
  }
  run_on_ranks(launch, [&](const World& world) { passed = check_ranks(world) && passed; });
  if (!passed) throw Error(ExitCode::failed, "");
}

const Registry<Command> doctor_command{
    "doctor",
    {.summary = "check the devices, MPI, NCCL and the fused operators",
     .options = {{"ranks", "N", "ranks to start; by default one for each GPU, and at least 2"}},
     .run = run_doctor}};

}  // namespace
}  // namespace kshot
