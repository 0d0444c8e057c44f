#include "train/optimizer.hpp"

#include <gtest/gtest.h>
#include <torch/nn/utils/clip_grad.h>
#include <torch/optim/adamw.h>
#include <torch/optim/sgd.h>

namespace kshot {
namespace {

/// Ten steps on random gradients, beside libtorch's own optimiser.
template <class Theirs, class Options>
void expect_same_steps(const OptimizerSettings& settings, Options options) {
  at::manual_seed(0);
  Parameters parameters(1);
  const std::vector<Parameter> ours{parameters.add("weight", at::randn({5, 3, 3, 3}), Role::decayed),
                                    parameters.add("bias", at::randn({7}), Role::undecayed)};
  parameters.flatten(at::kCPU);
  Optimizer optimizer(parameters, settings);

  const std::vector<at::Tensor> theirs{ours[0].value.detach().clone(), ours[1].value.detach().clone()};
  Theirs undecayed({theirs[1]}, Options(options).weight_decay(0));
  Theirs decayed({theirs[0]}, options.weight_decay(settings.weight_decay));
  for (int step = 0; step < 10; ++step) {
    // The norm starts under the clip, and passes it.
    for (size_t i = 0; i < ours.size(); ++i) {
      theirs[i].mutable_grad() = ours[i].change.normal_(0, 0.03 * (step + 1)).clone();
    }
    optimizer.update(0);
    torch::nn::utils::clip_grad_norm_(theirs, settings.clip);
    decayed.step();
    undecayed.step();
  }
  for (size_t i = 0; i < ours.size(); ++i) EXPECT_TRUE(at::allclose(ours[i].value, theirs[i], 1e-5, 1e-5));
}

TEST(Optimizer, MatchesAdamW) {
  expect_same_steps<torch::optim::AdamW>({"adamw", 0.01, "cosine", {}, 0.9, 0.5, 1},
                                         torch::optim::AdamWOptions(0.01));
}

TEST(Optimizer, MatchesSgd) {
  expect_same_steps<torch::optim::SGD>({"sgd", 0.1, "cosine", {}, 0.9, 0.05, 1},
                                       torch::optim::SGDOptions(0.1).momentum(0.9));
}

TEST(Optimizer, SchedulesAreInFractionsOfTheRun) {
  const auto rate = [](const char* schedule, double fraction) {
    return OptimizerSettings{"sgd", 1, schedule, {0.5, 0.75}}.rate_at(fraction);
  };
  EXPECT_DOUBLE_EQ(rate("one-cycle", 0), 0.04);
  EXPECT_DOUBLE_EQ(rate("one-cycle", 0.3), 1);
  EXPECT_NEAR(rate("one-cycle", 1), 4e-6, 1e-12);
  EXPECT_DOUBLE_EQ(rate("cosine", 0.5), 0.5);
  EXPECT_DOUBLE_EQ(rate("steps", 0.49), 1);
  EXPECT_DOUBLE_EQ(rate("steps", 0.5), 0.1);
  EXPECT_DOUBLE_EQ(rate("steps", 0.8), 0.01);
}

}  // namespace
}  // namespace kshot
