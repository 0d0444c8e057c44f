#include "preprocess/regions/detection_work.hpp"

#include <ATen/ATen.h>

#include "comm/stop_signal.hpp"
#include "core/parallel.hpp"
#include "core/progress.hpp"

namespace kshot {
namespace {

std::vector<at::Tensor> read_pictures(const DetectionWork& work, int64_t first, int64_t count) {
  std::vector<at::Tensor> pictures(count);
  const auto read = [&](int64_t i) {
    const auto picture = std::make_shared<RgbImage>(work.pictures.read(first + i));
    pictures[i] = at::from_blob(
        picture->pixels.data(), {picture->height, picture->width, 3}, [picture](void*) {}, at::kByte);
  };
  parallel_for_each(count, read, work.threads);
  return pictures;
}

int64_t images_in(std::span<const RegionShard> shards) {
  int64_t images = 0;
  for (const RegionShard& shard : shards) images += shard.images;
  return images;
}

/// Adds the regions of the shard's next few images.
void detect_next(const DetectionWork& work, const RegionShard& shard, std::vector<ImageRegions>& regions) {
  // Only pictures of one shape share a batch, so several batches' worth are read at once.
  const int64_t at_once = work.batch_size == 1 ? 1 : 8 * work.batch_size;
  const int64_t done = std::ssize(regions);
  const auto pictures = read_pictures(work, shard.first_image + done, std::min(at_once, shard.images - done));
  std::ranges::move(work.detector.detect(pictures, work.batch_size), std::back_inserter(regions));
}

/// A shard for each rank, of which the first is the largest.
void detect_round(const DetectionWork& work, std::span<const RegionShard> round, const World& world,
                  std::optional<Progress>& progress) {
  // The ranks meet this often, so that an error or a stall on one soon ends them all.
  constexpr int64_t stretch = 64;
  const RegionShard own = world.rank() < std::ssize(round) ? round[world.rank()] : RegionShard{};
  std::vector<ImageRegions> regions;
  int64_t shown = 0;
  for (int64_t first = 0; first < round[0].images; first += stretch) {
    world.together([&] {
      while (std::ssize(regions) < std::min(first + stretch, own.images)) {
        stop_if_requested();
        detect_next(work, own, regions);
        // The other ranks are taken to be as far as the root.
        const int64_t before = std::exchange(shown, images_in(round) * std::ssize(regions) / own.images);
        if (progress) progress->advance(shown - before);
      }
    });
  }
  world.together([&] {
    if (own.images == 0) return;
    own.write(work.shape, std::move(regions));
    own.seal();
  });
}

}  // namespace

void detect_shards(const DetectionWork& work, const std::vector<RegionShard>& shards, const World& world) {
  std::optional<Progress> progress;
  if (world.is_root()) progress.emplace("detecting", images_in(shards), "images");
  for (std::span<const RegionShard> left = shards; !left.empty();) {
    const auto round = left.first(std::min<size_t>(world.size(), left.size()));
    left = left.subspan(round.size());
    detect_round(work, round, world, progress);
  }
}

}  // namespace kshot
