#include "kshot/model/layers.hpp"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

namespace kshot {
namespace {

TEST(Layers, UseTheWeightsThatAPassHasAdapted) {
  Parameters parameters(0);
  const Mlp mlp(parameters, "mlp", {4, 3, 2, 0});
  Parameters others(1);
  const Mlp other(others, "mlp", {4, 3, 2, 0});
  Pass pass;
  for (const auto& [name, weight] : parameters.named())
    pass.adapted[weight.unsafeGetTensorImpl()] = others.named().at(name);

  at::manual_seed(0);
  const at::Tensor values = at::randn({1, 5, 4});
  EXPECT_TRUE(at::equal(mlp(values, pass), other(values, {})));
  EXPECT_FALSE(at::allclose(mlp(values, {}), other(values, {})));
  const at::Tensor classes = at::randn({1, 1, 3, 2});
  const at::Tensor queries = at::randn({1, 5, 2});
  EXPECT_TRUE(at::equal(mlp.on_pairs(classes, queries, pass), other.on_pairs(classes, queries, {})));
}

/// The running variance after one step that calls the layer on each of the batches.
at::Tensor variance_after(const std::vector<at::Tensor>& batches) {
  const at::NoGradGuard no_grad;
  Parameters parameters(0);
  const ConvUnit unit(parameters, "conv", "norm", {3, 16});
  parameters.flatten(at::kCPU);
  for (const at::Tensor& batch : batches) unit(batch, {.group_statistics = true, .moment_weight = 1});
  parameters.update_statistics(0.5);
  return parameters.named().at("norm.running_var");
}

TEST(Layers, RunningStatisticsFollowTheMeanOfAStepsCalls) {
  at::manual_seed(0);
  const at::Tensor one = at::randn({4, 8, 8, 3});
  const at::Tensor other = 3 * at::randn({4, 8, 8, 3});
  EXPECT_TRUE(
      at::allclose(variance_after({one, other}), (variance_after({one}) + variance_after({other})) / 2));
  EXPECT_FALSE(at::allclose(variance_after({one}), variance_after({other})));
  EXPECT_TRUE(at::equal(variance_after({}), at::ones({16})));
}

}  // namespace
}  // namespace kshot
