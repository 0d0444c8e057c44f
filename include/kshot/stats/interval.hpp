#pragma once

#include <span>

namespace kshot {

struct Interval {
  double mean = 0;
  double half_width = 0;
};

double mean_of(std::span<const double> values);

/// The mean with its 95% interval from Student's t. Needs two or more values.
Interval mean_interval(std::span<const double> values);

/// The two-sided p-value of Student's t-test that the mean is zero. Needs two or more values.
double zero_mean_p_value(std::span<const double> values);

}  // namespace kshot
