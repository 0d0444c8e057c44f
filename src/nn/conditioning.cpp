#include "kshot/model/conditioning.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "kshot/core/error.hpp"
#include "ops/side_by_side.hpp"

namespace kshot {
namespace {

const Key<std::string> sites_key{
    "conditioning.sites",
    "block",
    Stage::train,
    "each block's last convolution, every main one, or only the network's last",
    {.choices = one_of({"block", "all", "last"}), .owner = when_on("conditioning.enabled")}};
const Key<double> penalty_key{"conditioning.penalty",
                              0.01,
                              Stage::train,
                              "weight of the squares of γ₀ and β₀ in the loss",
                              {.min = 0, .owner = when_on("conditioning.enabled")}};
const Key<std::string> task_statistics_key{
    "conditioning.statistics",
    "support",
    Stage::train,
    "what normalises the pass that describes the task, in training",
    {.choices = one_of({"support", "running"}), .owner = when_on("conditioning.enabled")}};

}  // namespace

Conditioning::Predictor::Predictor(Parameters& parameters, const std::string& name, int64_t inputs,
                                   int64_t outputs)
    : layers{Linear(parameters, name + ".layer1", inputs, outputs),
             Linear(parameters, name + ".layer2", outputs, outputs),
             Linear(parameters, name + ".layer3", outputs, outputs)},
      multiplier(parameters.add(name + ".multiplier", at::zeros({1}), Role::undecayed).value) {}

at::Tensor Conditioning::Predictor::operator()(const at::Tensor& task, const Pass& pass) const {
  at::Tensor hidden = at::silu(layers[0](task, pass));
  hidden = hidden + at::silu(layers[1](hidden, pass));
  return pass.value_of(multiplier) * (hidden + layers[2](hidden, pass));
}

Conditioning::Conditioning(Parameters& parameters, const Settings& settings, const Encoder& backbone,
                           int64_t feature_size)
    : penalty_(settings[penalty_key]), running_statistics_(settings[task_statistics_key] == "running") {
  if (settings[sites_key] == "last") first_block_ = backbone.block_count() - 1;
  for (size_t block = first_block_; block < backbone.block_count(); ++block) {
    const std::vector<FilmSite> units = backbone.film_sites(block);
    if (units.empty())
      throw InputError("the backbone {} can't be conditioned; set conditioning.enabled=false",
                       settings[backbone_key]);
    for (size_t unit = settings[sites_key] == "all" ? 0 : units.size() - 1; unit < units.size(); ++unit) {
      const std::string name = fmt::format("conditioning.block{}.conv{}", block + 1, unit + 1);
      const int64_t channels = units[unit].channels;
      sites_.push_back({units[unit].layer, Predictor(parameters, name + ".gamma", feature_size, channels),
                        Predictor(parameters, name + ".beta", feature_size, channels)});
    }
  }
}

Pass Conditioning::task_pass(Pass pass) const {
  pass.group_statistics = !running_statistics_;
  pass.moment_weight = 0;
  return pass;
}

/// γ = 1 + γ₀·h(c̄) and β = β₀·g(c̄).
Pass Conditioning::conditioned(Pass pass, const at::Tensor& task) const {
  std::vector<Branch> branches;
  for (const auto& site : sites_) {
    branches.emplace_back([&] { return 1 + site.gamma(task, pass); });
    branches.emplace_back([&] { return site.beta(task, pass); });
  }
  const std::vector<at::Tensor> results = side_by_side(task, branches);
  for (size_t i = 0; i < sites_.size(); ++i)
    pass.films[sites_[i].layer] = {results[2 * i], results[2 * i + 1]};
  return pass;
}

at::Tensor Conditioning::penalty() const {
  std::vector<at::Tensor> multipliers;
  for (const auto& site : sites_)
    multipliers.insert(multipliers.end(), {site.gamma.multiplier, site.beta.multiplier});
  return penalty_ * at::cat(multipliers).square().sum();
}

}  // namespace kshot
