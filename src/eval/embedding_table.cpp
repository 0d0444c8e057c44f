#include "eval/embedding_table.hpp"

#include <algorithm>

#include <ATen/ATen.h>

#include "data/batches.hpp"

namespace kshot {

Embeddings embed_in_batches(const Runtime& runtime, const InputShape& inputs, int64_t count,
                            const std::function<Embeddings(Share)>& embed,
                            const std::function<void()>& between_rounds) {
  const at::NoGradGuard no_grad;
  // One image shows what the embeddings hold, also on a rank that gets no batch.
  Embeddings example = embed({0, 1});
  Embeddings all = example;
  std::vector<size_t> columns;
  for (size_t i = 0; i < all.tensors().size(); ++i) {
    at::Tensor& column = *all.tensors().at(i);
    if (!column.defined()) continue;
    columns.push_back(i);
    auto shape = column.sizes().vec();
    shape[0] = count;
    column = at::zeros(shape, runtime.device());
  }
  if (columns.empty()) return all;
  const auto fill = [&](Share batch) {
    Embeddings part = embed(batch);
    for (const size_t i : columns)
      all.tensors().at(i)->narrow(0, batch.first, batch.count).copy_(*part.tensors().at(i));
  };
  for_each_batch(runtime.world(), count, images_per_batch(inputs, runtime.device()), fill, between_rounds);
  for (const size_t i : columns) {
    at::Tensor& column = *all.tensors().at(i);
    runtime.sum(column);
    column = column.to(example.tensors().at(i)->scalar_type());
  }
  return all;
}

EmbeddingTable::EmbeddingTable(const Model& model, const Loader& loader, const std::vector<bool>& wanted,
                               const std::function<void()>& between_rounds)
    : model_(model), loader_(loader), positions_(wanted.size(), -1) {
  const at::NoGradGuard no_grad;
  const Runtime& runtime = loader.runtime();
  std::vector<int64_t> rows;
  for (int64_t row = 0; row < std::ssize(wanted); ++row) {
    if (!wanted[row]) continue;
    positions_[row] = std::ssize(rows);
    rows.push_back(row);
  }
  const auto embed = [&](Share batch) {
    Embeddings part = model.embed(loader.examples(std::span(rows).subspan(batch.first, batch.count)),
                                  {.kernels = runtime.kernels()});
    if (needs_images_) {
      part.trunk.reset();
      part.trunk_block = 0;
    }
    return part;
  };

  const Embeddings example = embed({0, 1});
  const auto fits = [&](const at::Tensor& column) {
    return column.numel() * std::ssize(rows) <= runtime.cache_floats();
  };
  embeds_anew_ = example.features.defined() && !fits(example.features);
  needs_images_ =
      embeds_anew_ || (example.trunk.defined() && (example.trunk_block == 0 || !fits(example.trunk)));
  if (embeds_anew_) return;
  table_ = embed_in_batches(runtime, loader.shape(), std::ssize(rows), embed, between_rounds);
  for (const at::Tensor* column : table_.tensors()) {
    if (column->defined()) floats_per_image_ += column->numel() / std::ssize(rows);
  }
}

Embeddings EmbeddingTable::select(std::span<const int64_t> rows) const {
  if (embeds_anew_) return model_.embed(loader_.examples(rows), {.kernels = loader_.runtime().kernels()});
  std::vector<int64_t> positions(rows.size());
  std::ranges::transform(rows, positions.begin(), [&](int64_t row) { return positions_[row]; });
  Embeddings selected = table_.select(upload(positions, loader_.runtime().device()));

  if (needs_images_) selected.trunk = loader_.images(rows);
  return selected;
}

}  // namespace kshot
