#include <gtest/gtest.h>

#include "core/files.hpp"
#include "store/claim.hpp"
#include "sweep/executor.hpp"

namespace kshot {
namespace {

/// Runs each task's first word as a bash script, in the place of its ranks. Gives each task's log.
Strings logs_after(const std::vector<JobTask>& tasks, int gpus, int ranks = 2) {
  const TemporaryFolder folder;
  const Claim claim(folder.path());
  JobHistory history(folder.path());
  Monitor monitor(history);
  const auto in_bash = [](int, const fs::path&, const Strings& words) {
    return Strings{"bash", "-c", words.front()};
  };
  make_local_executor({.ranks = ranks,
                       .gpu_count = [gpus] { return gpus; },
                       .mpirun_command = in_bash,
                       .catch_stop_signals = [] {},
                       .stop_requested = [] { return false; }})
      ->run({.tasks = tasks}, history, monitor);
  Strings logs;
  for (size_t slot = 0; slot < tasks.size(); ++slot) {
    const fs::path log = history.submissions().back().log(slot);
    logs.push_back(fs::exists(log) ? read_file(log) : "never started");
  }
  return logs;
}

TEST(LocalExecutor, GivesEachRunGpusOfItsOwn) {
  setenv("CUDA_VISIBLE_DEVICES", "7,5,3,1,0", 1);
  const JobTask task{.arguments = {"printf %s $CUDA_VISIBLE_DEVICES"}};
  EXPECT_EQ(logs_after({task, task}, 5), (Strings{"7,5", "3,1"}));
}

TEST(LocalExecutor, SmallerRunsShareTheGpus) {
  unsetenv("CUDA_VISIBLE_DEVICES");
  const auto task = [](int64_t episodes) {
    return JobTask{.arguments = {"printf %s $CUDA_VISIBLE_DEVICES"}, .useful_ranks = episodes};
  };
  EXPECT_EQ(logs_after({task(4), task(6), task(2), task(9)}, 8, 8),
            (Strings{"0,1,2,3", "4,5", "6,7", "0,1,2,3,4,5,6,7"}));
}

TEST(LocalExecutor, StartsATaskOnlyAfterItsPrerequisiteHasSucceeded) {
  const std::vector<JobTask> tasks{{.id = "bad", .arguments = {"false"}},
                                   {.id = "good", .arguments = {"true"}},
                                   {.id = "a", .arguments = {"printf a"}, .after = "bad"},
                                   {.id = "b", .arguments = {"printf b"}, .after = "good"}};
  EXPECT_EQ(logs_after(tasks, 0), (Strings{"", "", "never started", "b"}));
}

}  // namespace
}  // namespace kshot
