#include "train/optimizer.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include <ATen/ATen.h>

namespace kshot {
namespace {

/// Pre-training and episodes each have a copy of these keys.
struct OptimizerKeys {
  Key<std::string> name;
  Key<double> lr;
  Key<std::string> schedule;
  Key<Reals> cuts;
  Key<double> momentum;
  Key<double> weight_decay;
  Key<double> clip;

  OptimizerKeys(const std::array<const char*, 7>& names, Stage stage, const Owner& owner)
      : name(names[0], "adamw", stage, "the update rule",
             {.choices = one_of({"adamw", "sgd"}), .owner = owner}),
        lr(names[1], 2e-3, stage, "the highest learning rate", {.min = 0, .owner = owner}),
        schedule(names[2], "one-cycle", stage, "how the rate changes",
                 {.choices = one_of({"one-cycle", "cosine", "steps"}), .owner = owner}),
        cuts(names[3], {0.5, 0.5833, 0.6667}, stage,
             "fractions of the run at which 'steps' cuts the rate tenfold",
             {.min = 0, .max = 1, .owner = when(names[2], "steps")}),
        momentum(names[4], 0.9, stage, "SGD's momentum, or AdamW's β₁",
                 {.min = 0.01, .max = 0.999, .owner = owner}),
        weight_decay(names[5], -1, stage,
                     "on weights, not on biases and batch norm; -1 is 0.05 for adamw and 5e-4 for sgd",
                     {.min = -1, .owner = owner}),
        clip(names[6], 1, stage, "the gradient's largest norm; 0 for no clipping",
             {.min = 0, .owner = owner}) {}
};

const OptimizerKeys training_keys({"optimizer.name", "optimizer.lr", "optimizer.schedule", "optimizer.cuts",
                                   "optimizer.momentum", "optimizer.weight_decay", "optimizer.clip"},
                                  Stage::train, with_episodes());
const OptimizerKeys pretraining_keys({"pretrain.optimizer", "pretrain.lr", "pretrain.schedule",
                                      "pretrain.cuts", "pretrain.momentum", "pretrain.weight_decay",
                                      "pretrain.clip"},
                                     Stage::pretrain, when_on("pretrain.epochs"));

double cosine_ramp(double from, double to, double fraction) {
  return std::lerp(from, to, (1 - std::cos(std::numbers::pi * fraction)) / 2);
}

}  // namespace

double OptimizerSettings::rate_at(double fraction) const {
  if (schedule == "cosine") return cosine_ramp(lr, 0, fraction);
  if (schedule == "steps") {
    return lr * std::pow(0.1, std::ranges::count_if(cuts, [&](double cut) { return fraction >= cut; }));
  }
  constexpr double peak = 0.3;
  const double start = lr / 25;
  return fraction < peak ? cosine_ramp(start, lr, fraction / peak)
                         : cosine_ramp(lr, start / 1e4, (fraction - peak) / (1 - peak));
}

OptimizerSettings optimizer_settings(const Settings& settings, Phase::Kind phase) {
  const OptimizerKeys& keys = phase == Phase::Kind::classification ? pretraining_keys : training_keys;
  const double usual_decay = settings[keys.name] == "adamw" ? 0.05 : 5e-4;
  const double decay = settings[keys.weight_decay] < 0 ? usual_decay : settings[keys.weight_decay];
  return {settings[keys.name], settings[keys.lr],       settings[keys.schedule],
          settings[keys.cuts], settings[keys.momentum], decay,
          settings[keys.clip]};
}

Optimizer::Optimizer(const Parameters& parameters, OptimizerSettings settings)
    : parameters_(parameters), settings_(std::move(settings)) {
  const at::Tensor weights = parameters.values(Role::decayed, Role::undecayed);
  updates_ = weights.new_zeros({});
  first_moments_ = at::zeros_like(weights);
  second_moments_ = weights.new_zeros({settings_.name == "adamw" ? weights.numel() : 0});
  for (const Role role : {Role::decayed, Role::undecayed}) {
    if (parameters.values(role, role).numel() > 0) roles_.push_back(pieces_of(role));
  }
}

Optimizer::Pieces Optimizer::pieces_of(Role role) const {
  const at::Tensor weights = parameters_.values(role, role);
  // On a GPU, ATen gives 65,536 weights to each block, which would leave a small model on one or two.
  const int64_t count = weights.is_cuda() ? std::clamp<int64_t>(weights.numel() / 4096, 1, 16) : 1;
  const int64_t size = (weights.numel() + 16 * count - 1) / (16 * count) * 16;
  const auto own = [&](const at::Tensor& moments) {
    return moments.slice(0, weights.storage_offset(), weights.storage_offset() + weights.numel()).split(size);
  };
  return {role == Role::decayed ? settings_.weight_decay : 0, weights.split(size),
          parameters_.changes(role, role).split(size), own(first_moments_), own(second_moments_)};
}

void Optimizer::update(double fraction_done) {
  std::optional<at::Tensor> divisor;
  if (settings_.clip > 0) {
    const at::Tensor gradients = parameters_.changes(Role::decayed, Role::undecayed);
    divisor = (gradients.dot(gradients).sqrt() / settings_.clip).clamp_min(1);
  }
  updates_.add_(1);
  for (const Pieces& pieces : roles_) update_pieces(pieces, divisor, settings_.rate_at(fraction_done));
}

void Optimizer::update_pieces(const Pieces& pieces, const std::optional<at::Tensor>& divisor,
                              double rate) const {
  if (settings_.name == "adamw") {
    at::_fused_adamw_(pieces.weights, pieces.gradients, pieces.first_moments, pieces.second_moments, {},
                      std::vector(pieces.weights.size(), updates_), rate, settings_.momentum, /*beta2=*/0.999,
                      pieces.weight_decay,
                      /*eps=*/1e-8, /*amsgrad=*/false, /*maximize=*/false, divisor);
  } else {
    at::_fused_sgd_(
        pieces.weights, pieces.gradients, pieces.first_moments, pieces.weight_decay, settings_.momentum, rate,
        /*dampening=*/0, /*nesterov=*/false, /*maximize=*/false, /*is_first_step=*/false, divisor);
  }
}

NamedTensors Optimizer::state() const {
  return {{"optimizer.updates", updates_},
          {"optimizer.first_moments", first_moments_},
          {"optimizer.second_moments", second_moments_}};
}

}  // namespace kshot
