#pragma once

#include <functional>
#include <span>
#include <vector>

#include "data/loader.hpp"
#include "kshot/model/model.hpp"

namespace kshot {

/// Calls `embed` on batches of `count` images, which the ranks divide among themselves. Every rank gets the
/// embeddings of them all.
Embeddings embed_in_batches(const Runtime& runtime, const InputShape& inputs, int64_t count,
                            const std::function<Embeddings(Share)>& embed,
                            const std::function<void()>& between_rounds);

/// Each image's embeddings, computed once on one rank and known to all. What is too large to keep is computed
/// again.
class EmbeddingTable {
 public:
  /// Embeds the rows for which `wanted` is true.
  EmbeddingTable(const Model& model, const Loader& loader, const std::vector<bool>& wanted,
                 const std::function<void()>& between_rounds);

  Embeddings select(std::span<const int64_t> rows) const;
  /// Whether solving an episode runs the whole backbone again.
  bool needs_images() const { return needs_images_; }
  /// The floats that select() returns for each image, without the image itself.
  int64_t floats_per_image() const { return floats_per_image_; }

 private:
  const Model& model_;
  const Loader& loader_;
  std::vector<int64_t> positions_;
  Embeddings table_;
  bool needs_images_ = false;
  bool embeds_anew_ = false;
  int64_t floats_per_image_ = 0;
};

}  // namespace kshot
