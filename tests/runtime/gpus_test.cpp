#include <gtest/gtest.h>

#include "comm/machine_fault.hpp"
#include "comm/watchdog.hpp"
#include "comm/world.hpp"
#include "runtime/rank_gpus.hpp"

namespace kshot {
namespace {

std::string gpus_taken_by(const std::vector<RankGpus>& ranks) {
  std::string taken;
  for (size_t rank = 0; rank < ranks.size(); ++rank) taken += ranks[rank].uuids[gpu_index_of(ranks, rank)];
  return taken;
}

TEST(RankGpus, EachRankGetsAGpuOfItsOwnHoweverTheyAreShown) {
  const RankGpus first{"one", {"a", "b"}};
  const RankGpus second{"two", {"c", "d"}};
  EXPECT_EQ(gpus_taken_by({first, second, first, second}), "acbd");
  EXPECT_EQ(nccl_obstacle({{first, second, first, second}}), "");

  const std::vector<RankGpus> per_task{{"one", {"a"}}, {"one", {"b"}}};
  const std::vector<RankGpus> per_socket{first, {"one", {"c", "d"}}, first, {"one", {"c", "d"}}};
  EXPECT_EQ(gpus_taken_by(per_task), "ab");
  EXPECT_EQ(gpus_taken_by(per_socket), "acbd");
  for (const auto& ranks : {per_task, per_socket}) EXPECT_TRUE(nccl_obstacle(ranks).ends_with("--gpu-bind"));

  EXPECT_EQ(gpus_taken_by({first, first, first}), "aba");
  EXPECT_EQ(nccl_obstacle({{first, first, first}}), "ranks share a GPU");
}

std::string reported_for(const std::string& message) {
  try {
    World::run([&](const World&) { throw std::runtime_error(message); });
  } catch (const std::exception& error) {
    return error.what();
  }
  return "";
}

TEST(GpuFault, NamesTheNodeUnlessMemoryRanOut) {
  setenv("SLURMD_NODENAME", "node7", 1);
  for (const std::string fault : {"CUDA error: uncorrectable ECC error encountered",
                                  "CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasSgemm`",
                                  "cuDNN error: CUDNN_STATUS_EXECUTION_FAILED"}) {
    EXPECT_EQ(reported_for(fault + "\nframe #0"), "GPU fault on node7: " + fault);
  }
  for (const std::string own : {"CUDA out of memory. Tried to allocate 2.00 GiB", "CUDA error: out of memory",
                                "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
                                "shapes cannot be multiplied"}) {
    EXPECT_EQ(reported_for(own), own);
  }
}

TEST(GpuFault, NamesTheNodeWhenItEndsTheProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  setenv("SLURMD_NODENAME", "node7", 1);
  const auto as_in_a_destructor = [](const World& /*world*/) {
    try {
      throw std::runtime_error("CUDA error: unspecified launch failure");
    } catch (const std::exception&) {
      std::terminate();
    }
  };
  EXPECT_EXIT(World::run(as_in_a_destructor), testing::ExitedWithCode(1), "GPU fault on node7");
}

TEST(Watchdog, EndsAProcessWhoseMainThreadIsStuck) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto stuck = [] {
    const Watchdog watchdog(0.01, [] { throw MachineFault("the link is down"); });
    std::this_thread::sleep_for(std::chrono::seconds(60));
  };
  EXPECT_EXIT(stuck(), testing::ExitedWithCode(1), "kshot: machine fault: the link is down");
}

}  // namespace
}  // namespace kshot
