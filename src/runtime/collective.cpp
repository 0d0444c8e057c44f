#include "runtime/collective.hpp"

#include <algorithm>
#include <cstdlib>

#include "comm/machine_fault.hpp"
#include "core/process.hpp"
#include "core/progress.hpp"
#include "runtime/gpu.hpp"
#include "runtime/rank_gpus.hpp"

namespace kshot {
namespace {

class MpiCollective : public Collective {
 public:
  explicit MpiCollective(const World& world) : world_(world) {}

  void sum(const at::Tensor& values) override {
    if (world_.size() == 1) return;
    // CUDA-aware MPI can deadlock beside NCCL, so MPI sees host memory only.
    const at::Tensor on_host = values.cpu();
    world_.sum({on_host.data_ptr<float>(), static_cast<size_t>(on_host.numel())});
    if (!values.is_cpu()) values.copy_(on_host);
  }

  std::string_view name() const override { return "mpi"; }

 private:
  const World& world_;
};

std::vector<RankGpus> gather_gpus(const World& world) {
  std::string own = node_name();
  for (const Gpu& gpu : visible_gpus()) own += "\n" + gpu.uuid;
  std::vector<RankGpus> ranks;
  for (const std::string& text : world.gather(own)) {
    const Strings lines = lines_of(text);
    ranks.push_back({lines.front(), {lines.begin() + 1, lines.end()}});
  }
  return ranks;
}

/// NCCL refuses two ranks on one GPU, and reaches into its neighbours' GPUs, only within what it takes for
/// one host. So each rank poses as a host of its own.
void connect_nccl_by_sockets(const World& world) {
  setenv("NCCL_HOSTID", fmt::format("kshot-rank-{}", world.rank()).c_str(), 1);
  setenv("NCCL_NET", "Socket", 1);
  setenv("NCCL_P2P_DISABLE", "1", 1);
  setenv("NCCL_SHM_DISABLE", "1", 1);
  if (world.local_size() == world.size()) setenv("NCCL_SOCKET_IFNAME", "lo", 1);
}

[[noreturn]] void throw_no_gpu() {
  const std::string cause = "device is \"cuda\", but " + why_no_gpu();
  const bool was_given_gpus = std::getenv("SLURM_JOB_GPUS") != nullptr;
  if (built_with_cuda() && was_given_gpus) throw MachineFault::of_gpu(cause);
  throw InputError("{}", cause);
}

}  // namespace

at::Device select_device(const World& world, std::string_view requested) {
  const int gpus = requested == "cpu" ? 0 : gpu_count();
  world.together([&] {
    if (gpus > 0 || requested == "cpu") return;
    if (requested == "cuda") throw_no_gpu();
    if (built_with_cuda() && world.local_rank() == 0) notify("using the CPU, since " + why_no_gpu());
  });
  if (world.any(gpus == 0)) return at::kCPU;
  const auto index = static_cast<at::DeviceIndex>(gpu_index_of(gather_gpus(world), world.rank()));
  activate_gpu(index);
  return {at::kCUDA, index};
}

std::unique_ptr<Collective> make_collective(const World& world, at::Device device,
                                            std::string_view requested) {
  world.on_root([&] {
    if (requested == "nccl" && !device.is_cuda())
      throw InputError("collective is \"nccl\", which needs GPUs, but the device is the CPU");
  });
  if (requested == "nccl" || (requested == "auto" && device.is_cuda() && world.size() > 1)) {
    const std::string obstacle = nccl_obstacle(gather_gpus(world));
    if (obstacle.empty()) return make_nccl_collective(world);
    if (world.is_root()) notify("sums pass through host memory, since " + obstacle);
    if (requested == "nccl") {
      connect_nccl_by_sockets(world);
      return make_nccl_collective(world);
    }
  }
  return std::make_unique<MpiCollective>(world);
}

}  // namespace kshot
