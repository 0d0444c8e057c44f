#include <cstring>
#include <exception>

#include <c10/cuda/CUDAStream.h>
#include <nccl.h>

#include "kshot/comm/collective.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

void check_nccl(ncclResult_t result, std::string_view call) {
  if (result != ncclSuccess) {
    throw Failure("{} failed: {}; NCCL_DEBUG=INFO shows more", call, ncclGetErrorString(result));
  }
}

class NcclCollective : public Collective {
 public:
  explicit NcclCollective(const World& world) {
    ncclUniqueId id{};
    world.on_root([&] { check_nccl(ncclGetUniqueId(&id), "ncclGetUniqueId"); });
    const std::string shared = world.broadcast({id.internal, sizeof(id.internal)});
    std::memcpy(id.internal, shared.data(), sizeof(id.internal));
    check_nccl(ncclCommInitRank(&communicator_, world.size(), id, world.rank()), "ncclCommInitRank");
  }

  ~NcclCollective() override {
    // An orderly end waits for the other ranks, which after an error may never come.
    if (std::uncaught_exceptions() > 0) {
      ncclCommAbort(communicator_);
    } else {
      ncclCommDestroy(communicator_);
    }
  }

  /// On the current stream, so it is ordered between the backward pass and the update.
  void sum(const at::Tensor& values) override {
    auto* data = values.data_ptr<float>();
    check_nccl(ncclAllReduce(data, data, values.numel(), ncclFloat32, ncclSum, communicator_,
                             c10::cuda::getCurrentCUDAStream().stream()),
               "ncclAllReduce");
  }

  std::string_view name() const override { return "NCCL"; }

 private:
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

std::unique_ptr<Collective> make_nccl_collective(const World& world) {
  return std::make_unique<NcclCollective>(world);
}

}  // namespace kshot
