#include "stats/interval.hpp"

#include <vector>

#include <gtest/gtest.h>

#include "stats/holm.hpp"

namespace kshot {
namespace {

TEST(Interval, TwoValuesFollowCauchysDistribution) {
  const std::vector values{0.0, 2.0};
  EXPECT_DOUBLE_EQ(mean_interval(values).mean, 1);
  EXPECT_NEAR(mean_interval(values).half_width, 12.7062047362, 1e-9);
  EXPECT_NEAR(zero_mean_p_value(values), 0.5, 1e-12);
}

TEST(Interval, EqualValuesGiveNoNaN) {
  EXPECT_EQ(mean_interval(std::vector{3.0, 3.0}).half_width, 0);
  EXPECT_EQ(zero_mean_p_value(std::vector{0.0, 0.0}), 1);
  EXPECT_EQ(zero_mean_p_value(std::vector{3.0, 3.0}), 0);
}

TEST(Holm, KeepsTheOrderAndNeverFalls) {
  EXPECT_EQ(holm_adjusted(std::vector{0.75, 0.0625, 0.078125, 0.625}), (std::vector{1.0, 0.25, 0.25, 1.0}));
}

}  // namespace
}  // namespace kshot
