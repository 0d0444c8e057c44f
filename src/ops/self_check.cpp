#include "ops/self_check.hpp"

#include <ATen/ATen.h>
#include <c10/core/DeviceGuard.h>

#include "comparison.hpp"
#include "ops/dropout.hpp"

namespace kshot {
namespace {

/// The layer's result that is furthest from the reference's. A NaN counts as the furthest.
KernelCheck check_layer(const std::string& name, const LayerShape& shape, c10::Device device) {
  KernelCheck worst{name, 0, 0};
  for (const KernelCheck& check : compare_layer(shape, 1, device)) {
    if (std::isnan(check.error) || check.error >= worst.error) worst = {name, check.error, check.tolerance};
  }
  return worst;
}

KernelCheck check_dropout(c10::Device device) {
  const auto mask_on = [](c10::Device where) {
    return keyed_dropout(at::ones({3, 500}, where), 0.25, at::arange(3, at::kLong).to(where), 1);
  };
  return {"dropout (against the CPU)", relative_distance(mask_on(device), mask_on(at::kCPU)), 1e-6};
}

}  // namespace

std::vector<KernelCheck> check_kernels(c10::Device device) {
  // The kernels are launched on the current device.
  const c10::DeviceGuard on_device(device);
  const LayerShape first{
      .inputs = 3, .activation = Activation::relu, .pool = true, .images_need_gradient = false};
  const LayerShape last{.pool = true, .film = true, .residual = true};
  const LayerShape shortcut{.kernel = 1, .statistics_images = 2, .activation = Activation::none};
  std::vector<KernelCheck> checks{
      compare_prepared_images(9, 7, 1, device),
      check_layer("first layer, ReLU, pooling", first, device),
      check_layer("FiLM, residual, swish, pooling", last, device),
      check_layer("shortcut, statistics from the support", shortcut, device),
      check_layer("running statistics", {.film = true, .running_statistics = true}, device),
      check_layer("bf16", {.film = true, .residual = true, .type = at::kBFloat16}, device),
      check_layer("bf16, pooling", {.pool = true, .residual = true, .type = at::kBFloat16}, device)};
  if (!device.is_cpu()) checks.push_back(check_dropout(device));
  return checks;
}

}  // namespace kshot
