#include <cstring>
#include <exception>
#include <optional>

#include <c10/cuda/CUDAStream.h>
#include <nccl.h>

#include "comm/machine_fault.hpp"
#include "comm/watchdog.hpp"
#include "runtime/collective.hpp"

namespace kshot {
namespace {

void check_nccl(ncclResult_t result, std::string_view call) {
  if (result == ncclSuccess) return;
  const std::string cause = fmt::format("{}: {} ({}); NCCL_DEBUG=INFO shows more", call,
                                        ncclGetErrorString(result), ncclGetLastError(nullptr));
  throw result == ncclUnhandledCudaError ? MachineFault::of_gpu(cause) : MachineFault(cause);
}

class NcclCollective : public Collective {
 public:
  explicit NcclCollective(const World& world) {
    ncclUniqueId id{};
    world.on_root([&] { check_nccl(ncclGetUniqueId(&id), "ncclGetUniqueId"); });
    const std::string shared = world.broadcast({id.internal, sizeof(id.internal)});
    std::memcpy(id.internal, shared.data(), sizeof(id.internal));
    check_nccl(ncclCommInitRank(&communicator_, world.size(), id, world.rank()), "ncclCommInitRank");
    // A network error is reported only here: the collective itself never ends.
    watchdog_.emplace(1, [this] {
      ncclResult_t state = ncclSuccess;
      check_nccl(ncclCommGetAsyncError(communicator_, &state), "ncclCommGetAsyncError");
      if (state != ncclInProgress) check_nccl(state, "NCCL");
    });
  }

  ~NcclCollective() override {
    watchdog_.reset();
    // After an error the process is about to exit. Even ncclCommAbort could wait for ranks that never come.
    if (std::uncaught_exceptions() == 0) ncclCommDestroy(communicator_);
  }

  /// On the current stream, so it is ordered between the backward pass and the update.
  void sum(const at::Tensor& values) override {
    auto* data = values.data_ptr<float>();
    check_nccl(ncclAllReduce(data, data, values.numel(), ncclFloat32, ncclSum, communicator_,
                             c10::cuda::getCurrentCUDAStream().stream()),
               "ncclAllReduce");
  }

  std::string_view name() const override { return "nccl"; }

 private:
  ncclComm_t communicator_ = nullptr;
  std::optional<Watchdog> watchdog_;
};

}  // namespace

std::unique_ptr<Collective> make_nccl_collective(const World& world) {
  return std::make_unique<NcclCollective>(world);
}

}  // namespace kshot
