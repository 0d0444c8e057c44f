#include "runtime/rank_gpus.hpp"

#include <algorithm>
#include <set>

namespace kshot {

size_t gpu_index_of(std::span<const RankGpus> ranks, size_t rank) {
  return std::ranges::count(ranks.first(rank), ranks[rank].uuids, &RankGpus::uuids) %
         ranks[rank].uuids.size();
}

std::string nccl_obstacle(std::span<const RankGpus> ranks) {
  std::set<std::string> taken;
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    const std::string& uuid = ranks[rank].uuids[gpu_index_of(ranks, rank)];
    if (!taken.insert(uuid).second) return "ranks share a GPU";
    const auto cannot_see_it = [&](const RankGpus& other) {
      return other.node == ranks[rank].node && std::ranges::count(other.uuids, uuid) == 0;
    };
    if (std::ranges::any_of(ranks, cannot_see_it))
      return "ranks can't see each other's GPUs, as with Slurm's --gpus-per-task or --gpu-bind";
  }
  return "";
}

}  // namespace kshot
