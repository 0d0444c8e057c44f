#include "kshot/model/head.hpp"

#include <ATen/ATen.h>

namespace kshot {

at::Tensor cross_entropy(const at::Tensor& logits, const at::Tensor& labels) {
  return at::cross_entropy_loss(logits.flatten(0, -2), labels.flatten());
}

at::Tensor Head::loss(const Task& /*task*/, const at::Tensor& logits, const at::Tensor& labels) const {
  return cross_entropy(logits, labels);
}

}  // namespace kshot
