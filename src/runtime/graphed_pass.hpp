#pragma once

#include <functional>
#include <vector>

#include <ATen/core/Tensor.h>

#include "kshot/core/settings.hpp"

namespace kshot {

/// A pass that every step repeats. A GPU records it once, as a CUDA graph, since launching a small model's
/// kernels one by one takes longer than running them.
class GraphedPass {
 public:
  GraphedPass(const Settings& settings, at::Device device);

  /// `work` must follow from `inputs` and the parameters alone, and leave its results in the parameters.
  /// The inputs have the same shapes in every call, and undefined ones are ignored.
  void operator()(std::vector<at::Tensor*> inputs, const std::function<void()>& work);

 private:
  bool enabled_;
  bool has_run_ = false;
  /// Those that the recording reads.
  std::vector<at::Tensor> inputs_;
  std::function<void()> recording_;
};

}  // namespace kshot
