#include "kshot/comm/collective.hpp"

#include <set>

#include "kshot/comm/gpu.hpp"
#include "kshot/core/error.hpp"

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

  std::string_view name() const override { return "MPI"; }

 private:
  const World& world_;
};

}  // namespace

at::Device select_device(const World& world, std::string_view requested) {
  const int gpus = requested == "cpu" ? 0 : gpu_count();
  world.together([&] {
    if (requested != "cuda" || gpus > 0) return;
    throw InputError("device is \"cuda\", but {}", built_with_cuda()
                                                       ? "no GPU is visible"
                                                       : "this build has no CUDA; build with KSHOT_CUDA=1");
  });
  if (world.any(gpus == 0)) return at::kCPU;
  const int index = world.local_rank() % gpus;
  activate_gpu(index);
  return {at::kCUDA, static_cast<at::DeviceIndex>(index)};
}

std::unique_ptr<Collective> make_collective(const World& world, at::Device device) {
  if (device.is_cuda() && world.size() > 1) {
    const auto uuids = world.gather(visible_gpus().at(device.index()).uuid);
    if (std::set(uuids.begin(), uuids.end()).size() == uuids.size()) return make_nccl_collective(world);
  }
  return std::make_unique<MpiCollective>(world);
}

}  // namespace kshot
