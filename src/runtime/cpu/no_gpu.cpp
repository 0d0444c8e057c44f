#include "kshot/core/error.hpp"
#include "runtime/collective.hpp"
#include "runtime/gpu.hpp"

namespace kshot {
namespace {

[[noreturn]] void throw_no_cuda() { throw Failure("this build has no CUDA"); }

}  // namespace

bool built_with_cuda() { return false; }
std::vector<Gpu> visible_gpus() { return {}; }
std::string why_no_gpu() { return "this build has no CUDA; KSHOT_CUDA=1 makes one that has"; }
void wait_for_gpu() { throw_no_cuda(); }
void activate_gpu(int /*index*/) { throw_no_cuda(); }
int64_t free_gpu_bytes() { throw_no_cuda(); }
std::function<void()> record_gpu_work(const std::function<void()>& /*work*/) { throw_no_cuda(); }
std::unique_ptr<Collective> make_nccl_collective(const World& /*world*/) { throw_no_cuda(); }

}  // namespace kshot
