#include "preprocess/regions/half_features.hpp"

#include <ATen/ATen.h>

#include "kshot/core/error.hpp"

namespace kshot {

std::string half_features(const at::Tensor& features) {
  if (features.numel() == 0) return {};
  constexpr float largest_half = 65504;
  const auto largest = features.abs().max().item<float>();
  if (std::isnan(largest) || largest > largest_half) {
    throw InputError("a feature's size is {}, but half precision holds only numbers up to {}", largest,
                     largest_half);
  }
  const at::Tensor halves = features.to(at::kHalf).cpu().contiguous();
  return {static_cast<const char*>(halves.const_data_ptr()), halves.nbytes()};
}

}  // namespace kshot
