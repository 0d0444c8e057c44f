#include "stats/holm.hpp"

#include <algorithm>
#include <numeric>

namespace kshot {

std::vector<double> holm_adjusted(std::span<const double> p_values) {
  std::vector<size_t> order(p_values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t index) { return p_values[index]; });

  std::vector<double> adjusted(p_values.size());
  auto remaining = static_cast<double>(p_values.size());
  double largest = 0;
  for (const size_t index : order) {
    largest = std::max(largest, remaining * p_values[index]);
    adjusted[index] = std::min(largest, 1.0);
    remaining -= 1;
  }
  return adjusted;
}

}  // namespace kshot
