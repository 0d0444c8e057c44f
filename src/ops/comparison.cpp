#include "comparison.hpp"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <torch/csrc/autograd/autograd.h>

#include "ops/prepare_images.hpp"

namespace kshot {

LayerSample::LayerSample(const LayerShape& shape, uint64_t seed, c10::Device device) {
  const at::Generator generator = at::detail::createCPUGenerator(seed);
  const auto normal = [&](at::IntArrayRef sizes, double mean = 0, double deviation = 1) {
    return at::empty(sizes).normal_(mean, deviation, generator).to(device);
  };
  const int64_t count = shape.groups * shape.group_images;
  images = normal({count, shape.height, shape.width, shape.inputs}, 0.5).to(shape.type);
  images.requires_grad_(shape.images_need_gradient);
  const double weight_deviation = 1 / (shape.kernel * std::sqrt(shape.inputs));
  layer = {.weight = normal({shape.outputs, shape.kernel, shape.kernel, shape.inputs}, 0, weight_deviation)
                         .permute({0, 3, 1, 2})
                         .requires_grad_(),
           .stride = shape.stride,
           .scale = normal({shape.outputs}, 0.5).requires_grad_(),
           .shift = normal({shape.outputs}).requires_grad_(),
           .groups = shape.groups,
           .statistics_images = shape.statistics_images,
           .activation = shape.activation,
           .pool = shape.pool};
  if (shape.running_statistics) {
    layer.running_mean = normal({shape.outputs});
    layer.running_variance = normal({shape.outputs}).exp();
  }
  if (shape.film) {
    layer.film_scale = normal({shape.groups, shape.outputs}, 1).requires_grad_();
    layer.film_shift = normal({shape.groups, shape.outputs}).requires_grad_();
  }
  if (shape.residual) {
    const auto strided = [&](int64_t size) { return (size - 1) / shape.stride + 1; };
    layer.residual = normal({count, strided(shape.height), strided(shape.width), shape.outputs})
                         .to(shape.type)
                         .requires_grad_();
  }
}

LayerTensors layer_results(const LayerSample& sample, Kernels kernels) {
  const at::AutoGradMode recording(true);
  const ConvLayer& layer = sample.layer;
  const ConvLayerOutput output = conv_layer(sample.images, layer, kernels);
  LayerTensors inputs{{"images", sample.images},        {"weight", layer.weight},
                      {"scale", layer.scale},           {"shift", layer.shift},
                      {"FiLM scale", layer.film_scale}, {"FiLM shift", layer.film_shift},
                      {"residual", layer.residual}};
  std::erase_if(inputs, [](const auto& input) { return !input.second.requires_grad(); });
  std::vector<at::Tensor> leaves;
  for (const auto& input : inputs) leaves.push_back(input.second);
  const at::Tensor weighting = at::randn(output.images.sizes(), at::detail::createCPUGenerator(0));
  const auto gradients =
      torch::autograd::grad({output.images}, leaves, {weighting.to(output.images.options())});

  LayerTensors results{{"output", output.images.detach()}};
  if (output.mean.defined())
    results.insert(results.end(), {{"mean", output.mean}, {"variance", output.variance}});
  for (size_t i = 0; i < inputs.size(); ++i)
    results.emplace_back(inputs[i].first + " gradient", gradients[i]);
  return results;
}

double relative_distance(const at::Tensor& actual, const at::Tensor& expected) {
  TORCH_CHECK(actual.sizes() == expected.sizes(), "expected ", expected.sizes(), ", got ", actual.sizes());
  const at::Tensor wanted = expected.cpu().to(at::kDouble);
  return ((actual.cpu().to(at::kDouble) - wanted).norm() / wanted.norm().clamp_min(1e-30)).item<double>();
}

std::vector<KernelCheck> compare_layer(const LayerShape& shape, uint64_t seed, c10::Device device) {
  const LayerSample sample(shape, seed, device);
  const LayerTensors fused = layer_results(sample, Kernels::fused);
  const LayerTensors reference = layer_results(sample, Kernels::reference);
  // In bf16, rounding changes which pixel wins in some pooling windows.
  const double tolerance = shape.type == at::kFloat ? 1e-4 : 0.15;
  std::vector<KernelCheck> checks;
  for (size_t i = 0; i < reference.size(); ++i) {
    checks.push_back(
        {reference[i].first, relative_distance(fused.at(i).second, reference[i].second), tolerance});
  }
  return checks;
}

KernelCheck compare_prepared_images(int64_t height, int64_t width, uint64_t seed, c10::Device device) {
  const at::Generator generator = at::detail::createCPUGenerator(seed);
  constexpr int64_t stored = 5;
  constexpr int64_t count = 8;
  const at::Tensor pixels = at::randint(256, {stored, height, width, 3}, generator, at::kByte).to(device);
  const at::Tensor rows = at::randint(stored, {count}, generator, at::kLong).to(device);
  const at::Tensor factors = at::rand({count, 3}, generator) + 0.5;
  const at::Tensor rotations = at::randint(4, {count, 1}, generator, at::kFloat);
  // Images that keep their saturation and are not turned take a shorter path.
  factors.narrow(0, 0, count / 2).select(1, 2).fill_(1);
  rotations.narrow(0, 0, count / 4).zero_();
  const at::Tensor transforms =
      at::cat({at::randint(-8, 9, {count, 2}, generator, at::kFloat),
               at::randint(2, {count, 1}, generator, at::kFloat), factors, rotations},
              1)
          .to(device);
  const auto prepare = [&](Kernels kernels) {
    return prepare_images(pixels, rows, transforms, {{0.5F, 0.4F, 0.3F}, {0.2F, 0.3F, 0.25F}}, at::kFloat,
                          kernels);
  };
  return {"prepare images", relative_distance(prepare(Kernels::fused), prepare(Kernels::reference)), 1e-5};
}

}  // namespace kshot
