#include "runtime/graphed_pass.hpp"

#include <utility>

#include <ATen/ATen.h>

#include "kshot/core/error.hpp"
#include "runtime/gpu.hpp"

namespace kshot {
namespace {

const Key<bool> cuda_graphs_key{"cuda_graphs", true, Stage::runtime,
                                "on a GPU, record a training pass once and replay it"};

std::function<void()> record_pass(const std::function<void()>& work) {
  // An earlier pass's error must not be blamed on the recording.
  wait_for_gpu();
  try {
    return record_gpu_work(work);
  } catch (const c10::OutOfMemoryError&) {
    throw;
  } catch (const c10::Error& error) {
    throw Failure(
        "this model's training pass can't be recorded as a CUDA graph, perhaps since it reads a value back "
        "from the GPU; set cuda_graphs=false. {}",
        error.what_without_backtrace());
  }
}

}  // namespace

GraphedPass::GraphedPass(const Settings& settings, at::Device device)
    : enabled_(device.is_cuda() && settings[cuda_graphs_key]) {}

void GraphedPass::operator()(std::vector<at::Tensor*> inputs, const std::function<void()>& work) {
  // The libraries set themselves up in the first pass.
  if (!enabled_ || !std::exchange(has_run_, true)) return work();
  std::erase_if(inputs, [](const at::Tensor* input) { return !input->defined(); });
  if (recording_) {
    for (size_t i = 0; i < inputs.size(); ++i) inputs_[i].copy_(*inputs[i]);
  } else {
    for (const at::Tensor* input : inputs) inputs_.push_back(*input);
    recording_ = record_pass(work);
  }
  recording_();
}

}  // namespace kshot
