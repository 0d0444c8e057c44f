#pragma once

#include <span>

namespace kshot {

struct Interval {
  double mean = 0;
  double half_width = 0;
};

/// The mean with its 95% interval from Student's t. Needs two or more values.
Interval mean_interval(std::span<const double> values);

}  // namespace kshot
