#include "stats/interval.hpp"

#include <cmath>
#include <numeric>
#include <stdexcept>

#include <boost/math/distributions/students_t.hpp>

namespace kshot {
namespace {

using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
using StudentsT = boost::math::students_t_distribution<double, InDoubles>;

double degrees_of_freedom(std::span<const double> values) {
  if (values.size() < 2) throw std::invalid_argument("Student's t needs two or more values");
  return static_cast<double>(values.size() - 1);
}

double standard_error(std::span<const double> values, double mean) {
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / degrees_of_freedom(values) / static_cast<double>(values.size()));
}

}  // namespace

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

Interval mean_interval(std::span<const double> values) {
  const double mean = mean_of(values);
  return {mean, quantile(StudentsT(degrees_of_freedom(values)), 0.975) * standard_error(values, mean)};
}

Interval interval_over_images(std::span<const ImageTally> images) {
  double queries = 0;
  double right = 0;
  for (const ImageTally& image : images) {
    queries += static_cast<double>(image.queries);
    right += static_cast<double>(image.right);
  }
  const double mean = right / queries;
  const auto count = static_cast<double>(images.size());
  // The first term keeps the interval open when every answer is right. It then spans about 4 / count.
  double variance = 2 / (count * count);
  for (const ImageTally& image : images)
    variance +=
        std::pow((static_cast<double>(image.right) - mean * static_cast<double>(image.queries)) / queries, 2);
  // Each image is also a support image for the others. At one shot that doubles the variance.
  return {mean, quantile(StudentsT(count - 1), 0.975) * std::sqrt(2 * variance)};
}

double zero_mean_p_value(std::span<const double> values) {
  const double mean = mean_of(values);
  const double error = standard_error(values, mean);
  if (error == 0) return mean == 0 ? 1 : 0;
  return 2 * cdf(StudentsT(degrees_of_freedom(values)), -std::abs(mean) / error);
}

}  // namespace kshot
