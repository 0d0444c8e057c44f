#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "data/pixels.hpp"
#include "kshot/model/inputs.hpp"
#include "runtime/runtime.hpp"
#include "store/pack_text.hpp"

namespace kshot {

/// Numbered images with their regions and text, which it turns into a model's inputs on this rank's device.
class ExampleSource {
 public:
  /// The half-precision bytes of an image's region features, best first.
  using RegionBytes = std::function<std::string_view(int64_t row)>;

  /// Each shard is N×H×W×3, and must outlive this.
  ExampleSource(const Runtime& runtime, const std::vector<std::span<const uint8_t>>& shards, int64_t height,
                int64_t width);

  /// Features [N, D] of floats take the place of pixels.
  ExampleSource(const Runtime& runtime, NdArray features);

  void add_regions(RegionBytes regions, int64_t feature_size);
  /// Says so if it will cut texts to context.tokens.
  void add_text(ImageTexts texts, const Settings& settings);

  at::Tensor images(std::span<const int64_t> rows, std::vector<ImageTransform> transforms = {}) const;
  Examples examples(std::span<const int64_t> rows, std::vector<ImageTransform> transforms = {}) const;

 private:
  Sequences region_sequences(std::span<const int64_t> rows) const;
  Sequences text_sequences(std::span<const int64_t> rows) const;

  const Runtime& runtime_;
  std::optional<Pixels> pixels_;
  SharedBytes feature_bytes_;
  at::Tensor features_;
  RegionBytes regions_;
  int64_t region_size_ = 0;
  ImageTexts texts_;
  at::Tensor token_vectors_;
  int64_t most_tokens_ = 0;
};

at::Tensor upload(const FloatTable& table, at::Device device);

}  // namespace kshot
