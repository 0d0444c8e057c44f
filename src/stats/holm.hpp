#pragma once

#include <span>
#include <vector>

namespace kshot {

/// The p-values of one family of tests, in the same order, after Holm's (1979) step-down correction.
std::vector<double> holm_adjusted(std::span<const double> p_values);

}  // namespace kshot
