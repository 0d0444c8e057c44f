#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace kshot {

/// Seeded subsets of a support set whose images are listed class by class, with these counts. Each subset has
/// as many images of every class as the smallest class has, again class by class. Between them they use every
/// image, and those of one class equally often, to within one. Equal counts give one subset: the whole set.
///
/// A mean of more examples lies nearer to every query, so a larger class would win labels that aren't its
/// own.
std::vector<std::vector<int64_t>> equal_shot_subsets(std::span<const int64_t> counts);

}  // namespace kshot
