#include "kshot/eval/feed.hpp"

#include <algorithm>
#include <utility>

#include <ATen/ATen.h>

#include "kshot/comm/gpu.hpp"
#include "kshot/store/identity.hpp"

namespace kshot {

Feed::Feed(const Runtime& runtime, Pack pack, const Settings& settings, Stage stage)
    : runtime_(runtime),
      pack_(std::move(pack)),
      shape_{.height = pack_.height(),
             .width = pack_.width(),
             .ways = settings[ways_key],
             .training_classes = std::ssize(pack_.labels_in("train"))} {
  runtime.world().on_root([&] {
    for (const auto& part : parts_read(settings, stage)) pack_.verify(part);
  });
  runtime.world().together([&] { load_parts(settings, stage); });
}

void Feed::load_parts(const Settings& settings, Stage stage) {
  const at::Device device = runtime_.device();
  const auto parts = parts_read(settings, stage);
  // Most of a GPU's memory is left for activations, and for other runs that share it.
  pixels_.emplace(pack_.image_shards(), pack_.height(), pack_.width(), device,
                  device.is_cuda() ? free_gpu_bytes() / 3 : 0);
  if (std::ranges::count(parts, "words") > 0) {
    const FloatTable words = pack_.word_vectors();
    words_ = at::tensor(words.values).view({words.rows, words.columns}).to(device);
    shape_.word_size = words.columns;
  }
}

at::Tensor Feed::images(std::span<const int64_t> rows, std::vector<ImageTransform> transforms) const {
  return pixels_->prepare(rows, std::move(transforms), runtime_.image_type(), runtime_.kernels());
}

Examples Feed::examples(std::span<const int64_t> rows, std::vector<ImageTransform> transforms) const {
  return {.images = images(rows, std::move(transforms))};
}

Episodes Feed::episodes(std::span<const Episode> episodes, const EpisodeShape& shape) const {
  const at::Device device = runtime_.device();
  Episodes layout{
      std::ssize(episodes), membership_of(way_labels(shape.ways, shape.shots, device), shape.ways), {}};
  if (words_.defined()) {
    std::vector<int64_t> classes;
    for (const auto& episode : episodes)
      classes.insert(classes.end(), episode.classes.begin(), episode.classes.end());
    layout.words = layout.by_episode(words_.index_select(0, upload(classes, device)));
  }
  return layout;
}

std::vector<int64_t> rows_of(std::span<const Episode> episodes) {
  std::vector<int64_t> rows;
  for (const auto& episode : episodes) rows.insert(rows.end(), episode.images.begin(), episode.images.end());
  return rows;
}

at::Tensor way_labels(int64_t ways, int64_t each, at::Device device) {
  return at::arange(ways * each, at::device(device).dtype(at::kLong)).floor_divide(each);
}

at::Tensor membership_of(const at::Tensor& labels, int64_t ways) {
  return (at::arange(ways, labels.options()).unsqueeze(1) == labels).to(at::kFloat);
}

}  // namespace kshot
