#pragma once

#include <span>
#include <string>
#include <vector>

namespace kshot {

/// The GPUs that one rank can see. A launcher may show each rank only some of its machine's.
struct RankGpus {
  std::string node;
  /// In CUDA's order. There is at least one.
  std::vector<std::string> uuids;
};

/// The index of this rank's GPU among those that it sees. Ranks that see the same GPUs take them in turn.
size_t gpu_index_of(std::span<const RankGpus> ranks, size_t rank);

/// Why NCCL can't connect these ranks' GPUs directly. Empty if it can.
std::string nccl_obstacle(std::span<const RankGpus> ranks);

}  // namespace kshot
