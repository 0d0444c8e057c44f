#pragma once

#include <ATen/core/Tensor.h>

namespace kshot {

/// Each compares classes [E, 1 or Q, W, D] with queries [E, Q, D], and gives [E, Q, W].

/// ‖p − q‖, not squared.
at::Tensor euclidean_distance(const at::Tensor& classes, const at::Tensor& queries);
/// 0 if either vector is zero.
at::Tensor cosine(const at::Tensor& classes, const at::Tensor& queries);
/// The cosine after subtracting each vector's own mean.
at::Tensor pearson_correlation(const at::Tensor& classes, const at::Tensor& queries);

}  // namespace kshot
