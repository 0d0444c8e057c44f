#pragma once

#include <cstdint>
#include <span>

namespace kshot {

struct Interval {
  double mean = 0;
  double half_width = 0;
};

double mean_of(std::span<const double> values);

/// The mean with its 95% interval from Student's t. Needs two or more values.
Interval mean_interval(std::span<const double> values);

/// How often one image was a query, and how often it got its own label.
struct ImageTally {
  int64_t queries = 0;
  int64_t right = 0;
};

/// The share of right answers, with a 95% interval for that share on new images of the same classes. Needs
/// two or more images.
Interval interval_over_images(std::span<const ImageTally> images);

/// The two-sided p-value of Student's t-test that the mean is zero. Needs two or more values.
double zero_mean_p_value(std::span<const double> values);

}  // namespace kshot
