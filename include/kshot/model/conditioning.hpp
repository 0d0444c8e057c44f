#pragma once

#include <array>
#include <vector>

#include "kshot/model/backbone.hpp"

namespace kshot {

inline const Key<bool> conditioning_key{"conditioning.enabled",
                                        false,
                                        Stage::train,
                                        "scale and shift the backbone's layers by the task",
                                        {.owner = when_all({with_component("conditioning"), with_pixels()})}};

/// Task conditioning (COOPERATE section III.4, after TADAM).
class Conditioning {
 public:
  Conditioning(Parameters& parameters, const Settings& settings, const Encoder& backbone,
               int64_t feature_size);

  /// How the support set is embedded to describe the task, within a training pass.
  Pass task_pass(Pass pass) const;
  /// `pass` with γ and β at every site, from the task vectors c̄ [E, D].
  Pass conditioned(Pass pass, const at::Tensor& task) const;
  /// The L2 penalty on γ₀ and β₀.
  at::Tensor penalty() const;
  /// The blocks before this one are the same for every task.
  size_t first_block() const { return first_block_; }

 private:
  /// h or g, with its multiplier γ₀ or β₀.
  struct Predictor {
    Predictor(Parameters& parameters, const std::string& name, int64_t inputs, int64_t outputs);
    at::Tensor operator()(const at::Tensor& task, const Pass& pass) const;

    std::array<Linear, 3> layers;
    at::Tensor multiplier;
  };

  struct Site {
    const void* layer;
    Predictor gamma;
    Predictor beta;
  };

  std::vector<Site> sites_;
  size_t first_block_ = 0;
  double penalty_;
  bool running_statistics_;
};

}  // namespace kshot
