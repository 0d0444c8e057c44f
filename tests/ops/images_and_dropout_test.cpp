#include "on_each_device.hpp"
#include "ops/comparison.hpp"
#include "ops/dropout.hpp"
#include "ops/prepare_images.hpp"

namespace kshot {
namespace {

KSHOT_ON_EACH_DEVICE(PrepareImages);

TEST_P(PrepareImages, MatchesTheReferenceEvenWhenShiftsExceedTheImage) {
  for (int64_t seed = 0; seed < 40; ++seed) {
    const KernelCheck check = compare_prepared_images(1 + seed % 13, 1 + seed * 7 % 37, seed, device());
    EXPECT_LE(check.error, check.tolerance) << seed;
  }
}

TEST_P(PrepareImages, FlipsThenShiftsWithReflection) {
  const at::Tensor pixels = at::arange(4, at::kByte).view({1, 1, 4, 1}).expand({1, 1, 4, 3}).to(device());
  const at::Tensor transform = at::tensor({0.F, 1.F, 1.F, 1.F, 1.F, 1.F, 0.F}).view({1, 7}).to(device());
  const at::Tensor images = prepare_images(pixels, at::zeros({1}, at::kLong).to(device()), transform,
                                           {{0, 0, 0}, {1, 1, 1}}, at::kFloat, Kernels::fused);
  EXPECT_LT(relative_distance(images.select(3, 0).flatten() * 255, at::tensor({2.F, 3.F, 2.F, 1.F})), 1e-5);
}

TEST_P(PrepareImages, TurnsAnticlockwise) {
  const at::Tensor pixels = (at::arange(27, at::kByte) * 8).view({1, 3, 3, 3}).to(device());
  const auto prepared = [&](ImageTransform transform) {
    return 255 * prepare_images(pixels, at::zeros({1}, at::kLong).to(device()),
                                at::from_blob(&transform, {1, image_transform_floats}).to(device()),
                                {{0, 0, 0}, {1, 1, 1}}, at::kFloat, Kernels::fused);
  };
  for (int turns = 0; turns < 4; ++turns)
    EXPECT_LT(
        relative_distance(prepared({.rotations = static_cast<float>(turns)}), pixels.rot90(turns, {1, 2})),
        1e-5);
}

KSHOT_ON_EACH_DEVICE(KeyedDropout);

TEST_P(KeyedDropout, DropsAtTheRateAndDependsOnlyOnTheKeyAndSite) {
  const at::Tensor ones = at::ones({3, 20000}, device());
  const at::Tensor keys = at::tensor({7L, 8L, 7L}).to(device());
  const at::Tensor mask = keyed_dropout(ones, 0.25, keys, 1);
  EXPECT_NEAR((mask == 0).to(at::kFloat).mean().item<double>(), 0.25, 0.01);
  EXPECT_NEAR(mask.mean().item<double>(), 1, 0.02);
  EXPECT_TRUE(mask[0].equal(mask[2]));
  EXPECT_FALSE(mask[0].equal(mask[1]));
  EXPECT_FALSE(mask.equal(keyed_dropout(ones, 0.25, keys, 2)));
}

}  // namespace
}  // namespace kshot
