#include "runtime/runtime.hpp"

#include <cstdlib>
#include <set>

#include <fmt/ranges.h>

#include "core/process.hpp"
#include "core/progress.hpp"
#include "runtime/device_setup.hpp"
#include "runtime/gpu.hpp"

namespace kshot {
namespace {

const Key<std::string> precision_key{"precision",
                                     "auto",
                                     Stage::pretrain,
                                     "auto is bf16 on GPUs that have it",
                                     {.choices = one_of({"auto", "fp32", "bf16"})}};
const Key<std::string> kernels_key{"kernels",
                                   "fused",
                                   Stage::runtime,
                                   "reference turns the tuned operators off",
                                   {.choices = one_of({"fused", "reference"})}};
const Key<std::string> collective_key{"collective",
                                      "auto",
                                      Stage::runtime,
                                      "what sums over the ranks; auto is nccl if each has a GPU of its own",
                                      {.choices = one_of({"auto", "nccl", "mpi"}), .neutral_default = true}};
const Key<int64_t> threads_key{"threads",
                               0,
                               Stage::runtime,
                               "of each rank; 0 divides the cores among the ranks",
                               {.min = 0, .max = 4096}};
const Key<int64_t> cache_key{
    "eval.cache_mb",
    2048,
    Stage::runtime,
    "the largest table of features that a rank keeps; past it, each episode embeds its images",
    {.min = 0, .max = 1e9}};

/// As in "4 ranks on node1 (GPUs 0,1,2,3): device cuda, collective nccl".
void announce(const Runtime& runtime) {
  const World& world = runtime.world();
  const char* gpus = std::getenv("CUDA_VISIBLE_DEVICES");
  const Strings places = world.gather(node_name() + (gpus != nullptr ? fmt::format(" (GPUs {})", gpus) : ""));
  if (!world.is_root() || (world.size() == 1 && !runtime.device().is_cuda())) return;
  notify(fmt::format("{} rank{} on {}: device {}, collective {}", world.size(), world.size() == 1 ? "" : "s",
                     fmt::join(std::set(places.begin(), places.end()), ", "),
                     runtime.device().is_cuda() ? "cuda" : "cpu", runtime.collective()));
}

}  // namespace

Runtime::Runtime(const World& world, const Settings& settings)
    : world_(world),
      device_(select_device(world, settings[device_key])),
      kernels_(settings[kernels_key] == "fused" ? Kernels::fused : Kernels::reference),
      cache_floats_(settings[cache_key] * (1 << 20) / 4),
      precision_(settings[precision_key]) {
  set_up_libraries(settings[threads_key] > 0 ? static_cast<int>(settings[threads_key]) : world.cores());
  if (precision_ == "auto") {
    const bool has_bf16 = device_.is_cuda() && visible_gpus().at(device_.index()).has_bf16;
    precision_ = world.any(!has_bf16) ? "fp32" : "bf16";
  }
  if (device_.is_cuda() && kernels_ == Kernels::fused)
    world.together([&] { check_fused_operators(device_); });
  collective_ = make_collective(world, device_, settings[collective_key]);
  announce(*this);
}

}  // namespace kshot
