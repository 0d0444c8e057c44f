#include "kshot/eval/runtime.hpp"

#include <cstdlib>

#include "kshot/comm/gpu.hpp"
#include "kshot/core/error.hpp"
#include "kshot/core/progress.hpp"
#include "kshot/model/device_setup.hpp"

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
const Key<double> stall_key{"stall_seconds",
                            1800,
                            Stage::runtime,
                            "end a job of several ranks when it has made no progress for this long",
                            {.min = 1}};

}  // namespace

Runtime::Runtime(const World& world, const Settings& settings)
    : world_(world),
      device_(select_device(world, settings[device_key])),
      kernels_(settings[kernels_key] == "fused" ? Kernels::fused : Kernels::reference),
      cache_floats_(settings[cache_key] * (1 << 20) / 4),
      precision_(settings[precision_key]) {
  if (world.size() > 1) {
    watchdog_.emplace(settings[stall_key], [rank = world.rank(), seconds = settings[stall_key]] {
      notify(fmt::format(
          "kshot: rank {} has waited {} s for the others, so one has stalled; run the command again "
          "to resume, with a larger stall_seconds if steps really take that long",
          rank, seconds));
      std::_Exit(static_cast<int>(ExitCode::failed));
    });
  }
  set_up_libraries(settings[threads_key] > 0 ? static_cast<int>(settings[threads_key]) : world.cores());
  if (precision_ == "auto") {
    const bool has_bf16 = device_.is_cuda() && visible_gpus().at(device_.index()).has_bf16;
    precision_ = world.any(!has_bf16) ? "fp32" : "bf16";
  }
  if (device_.is_cuda() && kernels_ == Kernels::fused)
    world.together([&] { check_fused_operators(device_); });
  collective_ = make_collective(world, device_);
}

}  // namespace kshot
