#include "eval/training_classes.hpp"

#include <algorithm>

#include "eval/embedding_table.hpp"

namespace kshot {

TrainingClasses embed_training_classes(const Model& model, const Loader& loader) {
  // More would hardly move a class's mean.
  constexpr int64_t most_images = 256;
  const Pack& pack = loader.pack();
  const std::vector<int64_t> labels = pack.labels_in("train");
  std::vector<bool> wanted(pack.image_count());
  std::vector<std::vector<int64_t>> rows;
  for (const int64_t label : labels) {
    const PackClass& one = pack.classes()[label];
    const int64_t count = std::min(one.images, most_images);
    auto& own = rows.emplace_back();
    for (int64_t i = 0; i < count; ++i) own.push_back(one.first_image + i * one.images / count);
    for (const int64_t row : own) wanted[row] = true;
  }

  const at::NoGradGuard no_grad;
  const EmbeddingTable table(model, loader, wanted, [&] { loader.runtime().world().together([] {}); });
  TrainingClasses classes{.words = loader.words(labels)};
  for (const auto& own : rows) classes.features.push_back(table.select(own).features);
  return classes;
}

}  // namespace kshot
