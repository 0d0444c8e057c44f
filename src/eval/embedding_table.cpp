#include "kshot/eval/embedding_table.hpp"

#include <algorithm>

#include <ATen/ATen.h>

#include "kshot/eval/batches.hpp"

namespace kshot {

EmbeddingTable::EmbeddingTable(const Model& model, const Feed& feed, const std::vector<bool>& wanted,
                               const std::function<void()>& between_rounds)
    : model_(model), feed_(feed), positions_(wanted.size(), -1) {
  const at::NoGradGuard no_grad;
  const Runtime& runtime = feed.runtime();
  std::vector<int64_t> rows;
  for (int64_t row = 0; row < std::ssize(wanted); ++row) {
    if (!wanted[row]) continue;
    positions_[row] = std::ssize(rows);
    rows.push_back(row);
  }
  const auto embed = [&](Share batch) {
    return model.embed(feed.examples(std::span(rows).subspan(batch.first, batch.count)),
                       {.kernels = runtime.kernels()});
  };

  // One image shows what the model's embeddings hold.
  table_ = embed({0, 1});
  const auto fits = [&](const at::Tensor& column) {
    return column.numel() * std::ssize(rows) <= runtime.cache_floats();
  };
  embeds_anew_ = table_.features.defined() && !fits(table_.features);
  needs_images_ =
      embeds_anew_ || (table_.trunk.defined() && (table_.trunk_block == 0 || !fits(table_.trunk)));
  if (embeds_anew_) return;
  if (needs_images_) {
    table_.trunk.reset();
    table_.trunk_block = 0;
  }
  std::vector<size_t> columns;
  for (size_t i = 0; i < table_.tensors().size(); ++i) {
    at::Tensor& column = *table_.tensors().at(i);
    if (!column.defined()) continue;
    columns.push_back(i);
    floats_per_image_ += column.numel();
    auto shape = column.sizes().vec();
    shape[0] = std::ssize(rows);
    column = at::zeros(shape, runtime.device());
  }
  if (columns.empty()) return;

  const auto fill = [&](Share batch) {
    Embeddings part = embed(batch);
    for (const size_t i : columns)
      table_.tensors().at(i)->narrow(0, batch.first, batch.count).copy_(*part.tensors().at(i));
  };
  for_each_batch(runtime.world(), std::ssize(rows), images_per_batch(feed.shape(), runtime.device()), fill,
                 between_rounds);
  for (const size_t i : columns) runtime.sum(*table_.tensors().at(i));
}

Embeddings EmbeddingTable::select(std::span<const int64_t> rows) const {
  if (embeds_anew_) return model_.embed(feed_.examples(rows), {.kernels = feed_.runtime().kernels()});
  std::vector<int64_t> positions(rows.size());
  std::ranges::transform(rows, positions.begin(), [&](int64_t row) { return positions_[row]; });
  Embeddings selected = table_.select(upload(positions, feed_.runtime().device()));
  if (selected.trunk.defined()) selected.trunk = selected.trunk.to(feed_.runtime().image_type());
  if (needs_images_) selected.trunk = feed_.images(rows);
  return selected;
}

}  // namespace kshot
