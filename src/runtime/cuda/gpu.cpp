#include "runtime/gpu.hpp"

#include <filesystem>
#include <memory>
#include <span>

#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGuard.h>
#include <cuda_runtime_api.h>
#include <fmt/ranges.h>

#include "comm/machine_fault.hpp"

namespace kshot {
namespace {

/// libtorch's own count turns every error into a warning and 0.
struct GpuCount {
  int count = 0;
  cudaError_t status = cudaGetDeviceCount(&count);
  /// The newest CUDA that the driver supports, as in 12040, or 0 without a driver.
  int driver = 0;

  GpuCount() {
    cudaDriverGetVersion(&driver);
    // Otherwise the next check of a kernel's launch would report it.
    if (status != cudaSuccess) cudaGetLastError();
  }

  /// CUDA's error for that is the one for a driver that is too old.
  bool lacks_driver() const { return driver == 0 && status == cudaErrorInsufficientDriver; }
};

std::string cuda_release(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

}  // namespace

bool built_with_cuda() { return true; }

std::vector<Gpu> visible_gpus() {
  constexpr int ampere = 8;
  const GpuCount found;
  // The toolkit's stub library is harmless on a login node, but on a GPU host it hides the driver.
  const bool only_stub = found.status == cudaErrorStubLibrary && !std::filesystem::exists("/dev/nvidiactl");
  if (found.lacks_driver() || found.status == cudaErrorNoDevice || only_stub) return {};
  if (found.status != cudaSuccess) {
    throw MachineFault::of_gpu(fmt::format(
        "{}. The driver supports CUDA {}, and this build has {}. KSHOT_CUDA chooses another build, and "
        "device=cpu does without a GPU",
        why_no_gpu(), cuda_release(found.driver), cuda_release(CUDART_VERSION)));
  }
  std::vector<Gpu> gpus;
  for (int index = 0; index < found.count; ++index) {
    cudaDeviceProp properties{};
    C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, index));
    gpus.push_back(
        {.name = properties.name,
         .uuid = fmt::format("{:02x}", fmt::join(std::as_bytes(std::span(properties.uuid.bytes)), "")),
         .memory_bytes = static_cast<int64_t>(properties.totalGlobalMem),
         .has_bf16 = properties.major >= ampere});
  }
  return gpus;
}

std::string why_no_gpu() {
  const GpuCount found;
  if (found.lacks_driver()) return "CUDA finds no NVIDIA driver";
  return fmt::format("CUDA says: {}", cudaGetErrorString(found.status));
}

void activate_gpu(int index) { c10::cuda::set_device(static_cast<c10::DeviceIndex>(index)); }

int64_t free_gpu_bytes() {
  size_t free = 0;
  size_t total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  return static_cast<int64_t>(free);
}

void wait_for_gpu() { c10::cuda::device_synchronize(); }

std::function<void()> record_gpu_work(const std::function<void()>& work) {
  // A graph has memory of its own, so what the earlier passes used can go.
  c10::cuda::CUDACachingAllocator::emptyCache();
  const c10::cuda::CUDAStreamGuard only_other_streams_record(c10::cuda::getStreamFromPool());
  const auto graph = std::make_shared<at::cuda::CUDAGraph>();
  // NCCL's threads must remain free to call CUDA.
  graph->capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
  work();
  graph->capture_end();
  return [graph] { graph->replay(); };
}

}  // namespace kshot
