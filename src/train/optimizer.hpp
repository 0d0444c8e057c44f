#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kshot/core/method.hpp"
#include "kshot/model/parameters.hpp"

namespace kshot {

struct OptimizerSettings {
  std::string name;
  double lr = 0;
  std::string schedule;
  /// Fractions of the whole run.
  Reals cuts;
  double momentum = 0;
  double weight_decay = 0;
  double clip = 0;

  /// The learning rate when `fraction` of the run is done.
  double rate_at(double fraction) const;
};

/// The pretrain keys for classification, and otherwise the optimizer keys.
OptimizerSettings optimizer_settings(const Settings& settings, Phase::Kind phase);

/// AdamW or SGD with momentum over the flat buffers. It reads nothing back from the device.
class Optimizer {
 public:
  Optimizer(const Parameters& parameters, OptimizerSettings settings);

  /// Clips the gradients by their joint norm, and takes one step.
  void update(double fraction_done);

  /// Writing to these tensors restores a saved state.
  NamedTensors state() const;

 private:
  /// The weights of one role, with their gradients and moments, in matching pieces.
  struct Pieces {
    double weight_decay;
    std::vector<at::Tensor> weights, gradients, first_moments, second_moments;
  };

  Pieces pieces_of(Role role) const;
  void update_pieces(const Pieces& pieces, const std::optional<at::Tensor>& divisor, double rate) const;

  const Parameters& parameters_;
  OptimizerSettings settings_;
  at::Tensor updates_;
  at::Tensor first_moments_;
  at::Tensor second_moments_;
  std::vector<Pieces> roles_;
};

}  // namespace kshot
