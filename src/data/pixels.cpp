#include "data/pixels.hpp"

#include <algorithm>

#include <ATen/ATen.h>

namespace kshot {

at::Tensor upload(const at::Tensor& values, at::Device device) {
  return device.is_cpu() ? values : values.pin_memory().to(device, /*non_blocking=*/true);
}

at::Tensor upload(std::span<const int64_t> values, at::Device device) {
  return upload(at::tensor(at::IntArrayRef(values.data(), values.size()), at::kLong), device);
}

Pixels::Pixels(const std::vector<std::span<const uint8_t>>& shards, int64_t height, int64_t width,
               at::Device device, int64_t device_bytes)
    : height_(height), width_(width), device_(device) {
  const int64_t image_bytes = height * width * 3;
  std::vector<at::Tensor> mapped;
  for (const auto& shard : shards) {
    const int64_t count = std::ssize(shard) / image_bytes;
    for (int64_t i = 0; i < count; ++i) images_.push_back(&shard[i * image_bytes]);
    mapped.push_back(at::from_blob(const_cast<uint8_t*>(shard.data()), {count, height, width, 3}, at::kByte));
  }
  if (device.is_cpu()) {
    if (mapped.size() == 1) resident_ = mapped.front();
  } else if (std::ssize(images_) * image_bytes <= device_bytes) {
    resident_ = at::empty({std::ssize(images_), height, width, 3}, at::device(device).dtype(at::kByte));
    int64_t first = 0;
    for (const auto& shard : mapped) {
      resident_.narrow(0, first, shard.size(0)).copy_(shard);
      first += shard.size(0);
    }
  }
}

at::Tensor Pixels::stage(std::span<const int64_t> rows) const {
  const at::Tensor staged = at::empty({std::ssize(rows), height_, width_, 3},
                                      at::dtype(at::kByte).pinned_memory(!device_.is_cpu()));
  auto* next = staged.data_ptr<uint8_t>();
  for (const int64_t row : rows) next = std::copy_n(images_[row], staged.stride(0), next);
  return upload(staged, device_);
}

at::Tensor Pixels::prepare(std::span<const int64_t> rows, std::vector<ImageTransform> transforms,
                           at::ScalarType type, Kernels kernels) const {
  transforms.resize(rows.size());
  const at::Tensor changes =
      upload(at::from_blob(transforms.data(), {std::ssize(rows), image_transform_floats}), device_);
  if (resident_.defined()) {
    return prepare_images(resident_, upload(rows, device_), changes, imagenet_statistics, type, kernels);
  }
  return prepare_images(stage(rows), at::arange(std::ssize(rows), at::device(device_).dtype(at::kLong)),
                        changes, imagenet_statistics, type, kernels);
}

}  // namespace kshot
