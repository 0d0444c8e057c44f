#include "data/example_source.hpp"

#include <algorithm>
#include <utility>

#include <ATen/ATen.h>

#include "core/progress.hpp"
#include "kshot/core/owners.hpp"
#include "runtime/gpu.hpp"

namespace kshot {
namespace {

const Key<int64_t> most_tokens_key{"context.tokens",
                                   512,
                                   Stage::train,
                                   "the most words of an image's text that are read",
                                   {.min = 1, .max = 100000, .owner = when_on("context.text")}};

/// At least 1, since an LSTM needs a step even if no image has the channel.
int64_t padded_length(const std::vector<int64_t>& lengths) {
  return std::max<int64_t>(1, std::ranges::max(lengths));
}

/// Most of a GPU's memory is left for activations, and for other runs that share it.
int64_t bytes_for_images(at::Device device) { return device.is_cuda() ? free_gpu_bytes() / 3 : 0; }

}  // namespace

ExampleSource::ExampleSource(const Runtime& runtime, const std::vector<std::span<const uint8_t>>& shards,
                             int64_t height, int64_t width)
    : runtime_(runtime),
      pixels_(std::in_place, shards, height, width, runtime.device(), bytes_for_images(runtime.device())) {}

ExampleSource::ExampleSource(const Runtime& runtime, NdArray features)
    : runtime_(runtime),
      feature_bytes_(std::move(features.data)),
      features_(at::from_blob(const_cast<char*>(feature_bytes_.view().data()),
                              {features.shape[0], 1, 1, features.shape[1]}, at::kFloat)) {}

void ExampleSource::add_regions(RegionBytes regions, int64_t feature_size) {
  regions_ = std::move(regions);
  region_size_ = feature_size;
}

void ExampleSource::add_text(ImageTexts texts, const Settings& settings) {
  texts_ = std::move(texts);
  token_vectors_ = upload(texts_.vectors, runtime_.device());
  most_tokens_ = settings[most_tokens_key];
  int64_t longer = 0;
  for (int64_t row = 0; row + 1 < std::ssize(texts_.starts); ++row)
    longer += std::ssize(texts_.tokens_of(row)) > most_tokens_ ? 1 : 0;
  if (longer > 0 && runtime_.world().is_root()) {
    notify(fmt::format("{} images have over {} words of text; the rest is not read (context.tokens)", longer,
                       most_tokens_));
  }
}

at::Tensor ExampleSource::images(std::span<const int64_t> rows,
                                 std::vector<ImageTransform> transforms) const {
  if (!pixels_) return upload(features_.index_select(0, upload(rows, at::kCPU)), runtime_.device());
  return pixels_->prepare(rows, std::move(transforms), runtime_.image_type(), runtime_.kernels());
}

Examples ExampleSource::examples(std::span<const int64_t> rows,
                                 std::vector<ImageTransform> transforms) const {
  return {.images = images(rows, std::move(transforms)),
          .regions = regions_ ? region_sequences(rows) : Sequences{},
          .text = token_vectors_.defined() ? text_sequences(rows) : Sequences{}};
}

Sequences ExampleSource::region_sequences(std::span<const int64_t> rows) const {
  std::vector<int64_t> lengths;
  for (const int64_t row : rows) lengths.push_back(std::ssize(regions_(row)) / 2 / region_size_);
  const at::Tensor padded = at::zeros({std::ssize(rows), padded_length(lengths), region_size_}, at::kHalf);
  for (int64_t i = 0; i < std::ssize(rows); ++i)
    std::ranges::copy(regions_(rows[i]), static_cast<char*>(padded[i].data_ptr()));
  return {upload(padded, runtime_.device()).to(at::kFloat), upload(lengths, runtime_.device())};
}

Sequences ExampleSource::text_sequences(std::span<const int64_t> rows) const {
  std::vector<int64_t> lengths;
  for (const int64_t row : rows) lengths.push_back(std::min(std::ssize(texts_.tokens_of(row)), most_tokens_));
  const int64_t longest = padded_length(lengths);
  std::vector<int64_t> tokens(rows.size() * longest);
  for (size_t i = 0; i < rows.size(); ++i)
    std::ranges::copy(texts_.tokens_of(rows[i]).first(lengths[i]), &tokens[i * longest]);
  return {token_vectors_.index_select(0, upload(tokens, runtime_.device())).unflatten(0, {-1, longest}),
          upload(lengths, runtime_.device())};
}

at::Tensor upload(const FloatTable& table, at::Device device) {
  return at::tensor(table.values).view({table.rows, table.columns}).to(device);
}

}  // namespace kshot
