#include "kshot/doctor/doctor.hpp"

#include "kshot/cli/command.hpp"
#include "kshot/comm/gpu.hpp"
#include "kshot/comm/launch.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

void run_doctor(const Arguments& arguments) {
  std::optional<int64_t> ranks = arguments.integer("ranks", 1, 4096);
  bool passed = true;
  if (launched_tasks() == 1) {
    passed = check_machine();
    if (!ranks) ranks = std::max(2, gpu_count());
  }
  run_on_ranks(ranks, arguments.words, [&](const World& world) { passed = check_ranks(world) && passed; });
  if (!passed) throw Error(ExitCode::failed, "");
}

const Registry<Command> doctor_command{
    "doctor",
    {.summary = "check the devices, MPI, NCCL and the fused operators",
     .options = {{"ranks", "N", "ranks to start; by default one for each GPU, and at least 2"}},
     .run = run_doctor}};

}  // namespace
}  // namespace kshot
