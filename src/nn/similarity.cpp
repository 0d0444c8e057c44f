#include "kshot/model/similarity.hpp"

#include <ATen/ATen.h>

namespace kshot {
namespace {

at::Tensor dot_products(const at::Tensor& classes, const at::Tensor& queries) {
  if (classes.size(1) == 1) return queries.bmm(classes.squeeze(1).transpose(1, 2));
  return (classes * queries.unsqueeze(2)).sum(-1);
}

at::Tensor lengths_of(const at::Tensor& vectors) { return at::linalg_vector_norm(vectors, 2, -1); }

at::Tensor centred(const at::Tensor& vectors) { return vectors - vectors.mean(-1, true); }

}  // namespace

at::Tensor euclidean_distance(const at::Tensor& classes, const at::Tensor& queries) {
  const at::Tensor squares = lengths_of(classes).square() + lengths_of(queries).square().unsqueeze(2);
  // The floor keeps the root's gradient finite where a query equals a prototype.
  return squares.sub(dot_products(classes, queries), 2).clamp_min(1e-8).sqrt();
}

at::Tensor cosine(const at::Tensor& classes, const at::Tensor& queries) {
  return dot_products(classes, queries) /
         (lengths_of(classes) * lengths_of(queries).unsqueeze(2)).clamp_min(1e-12);
}

at::Tensor pearson_correlation(const at::Tensor& classes, const at::Tensor& queries) {
  return cosine(centred(classes), centred(queries));
}

}  // namespace kshot
