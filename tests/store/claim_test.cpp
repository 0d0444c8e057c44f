#include "store/claim.hpp"

#include <atomic>
#include <barrier>
#include <csignal>
#include <thread>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>
#include <sys/wait.h>
#include <unistd.h>

#include "core/files.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

/// Makes the first claim on `folder` look like one from another machine.
fs::path move_claim_to_another_host(const fs::path& folder) {
  const fs::path file = folder / ".claim-1" / "holder.json";
  auto holder = nlohmann::json::parse(read_file(file));
  holder["host"] = holder["pid_scope"] = "elsewhere";
  write_file(file, holder.dump());
  return file;
}

TEST(Claim, RefusesASecondHolderAndLeavesNothingBehind) {
  const TemporaryFolder folder;
  {
    const Claim first(folder.path());
    EXPECT_THROW(Claim{folder.path()}, InputError);
    EXPECT_NO_THROW(first.check());
    EXPECT_TRUE(Claim::owner(folder.path()));
  }
  EXPECT_FALSE(Claim::owner(folder.path()));
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST(Claim, HasOneWinnerAmongMany) {
  const TemporaryFolder folder;
  constexpr int contenders = 8;
  std::barrier all_tried(contenders);
  std::atomic<int> winners = 0;
  const auto contend = [&] {
    try {
      const Claim claim(folder.path());
      ++winners;
      all_tried.arrive_and_wait();
    } catch (const InputError&) {
      all_tried.arrive_and_wait();
    }
  };
  std::vector<std::jthread> threads(contenders);
  for (auto& thread : threads) thread = std::jthread(contend);
  threads.clear();
  EXPECT_EQ(winners, 1);
}

TEST(Claim, TakesOverFromAKilledProcessEvenBeforeItIsReaped) {
  const TemporaryFolder folder;
  const pid_t child = fork();
  if (child == 0) {
    const Claim claim(folder.path());
    std::raise(SIGKILL);
  }
  siginfo_t ending{};
  ASSERT_EQ(waitid(P_PID, child, &ending, WEXITED | WNOWAIT), 0);
  ASSERT_TRUE(fs::exists(folder.path() / ".claim-1"));
  EXPECT_FALSE(Claim::owner(folder.path()));
  EXPECT_NO_THROW(Claim(folder.path()).check());
  waitpid(child, nullptr, 0);
}

TEST(Claim, ARequeuedJobSupersedesItsEarlierAttempt) {
  const TemporaryFolder folder;
  setenv("SLURM_JOB_ID", "7", 1);
  const Claim first(folder.path());
  EXPECT_THROW(Claim{folder.path()}, InputError);
  setenv("SLURM_RESTART_COUNT", "1", 1);
  EXPECT_NO_THROW(Claim(folder.path()).check());
  unsetenv("SLURM_JOB_ID");
  unsetenv("SLURM_RESTART_COUNT");

  EXPECT_THROW(first.check(), Failure);
  const Claim reusing_its_number(folder.path());
  EXPECT_THROW(first.check(), Failure);
}

TEST(Claim, AHeartbeatTellsALiveHolderOnAnotherHostFromADeadOne) {
  const TemporaryFolder folder;
  const Claim remote(folder.path());
  const fs::path file = move_claim_to_another_host(folder.path());
  EXPECT_THROW(Claim{folder.path()}, InputError);

  fs::last_write_time(file, fs::last_write_time(file) - std::chrono::minutes(2));
  const Claim successor(folder.path());
  EXPECT_NO_THROW(successor.check());
  EXPECT_THROW(remote.check(), Failure);
}

}  // namespace
}  // namespace kshot
