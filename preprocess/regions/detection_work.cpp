#include "kshot/regions/detection_work.hpp"

#include <ATen/ATen.h>

#include "kshot/comm/stop_signal.hpp"
#include "kshot/core/error.hpp"
#include "kshot/core/parallel.hpp"
#include "kshot/core/progress.hpp"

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

/// `report` gets the number of the shard's images that are done.
void detect_shard(const DetectionWork& work, const RegionShard& shard,
                  const std::function<void(int64_t)>& report) {
  // Only pictures of one shape share a batch, so several batches' worth are read at once.
  const int64_t at_once = work.batch_size == 1 ? 1 : 8 * work.batch_size;
  std::vector<ImageRegions> regions;
  for (int64_t done = 0; done < shard.images; done += at_once) {
    if (stop_requested()) throw Stopped("stopped; run the same command to carry on");
    const auto pictures =
        read_pictures(work, shard.first_image + done, std::min(at_once, shard.images - done));
    std::ranges::move(work.detector.detect(pictures, work.batch_size), std::back_inserter(regions));
    report(std::ssize(regions));
  }
  shard.write(work.shape, std::move(regions));
}

int64_t images_in(std::span<const RegionShard> shards) {
  int64_t images = 0;
  for (const RegionShard& shard : shards) images += shard.images;
  return images;
}

}  // namespace

// The ranks meet after each shard, so that an error on one soon ends them all.
void detect_shards(const DetectionWork& work, const std::vector<RegionShard>& shards, const World& world) {
  std::optional<Progress> progress;
  if (world.is_root()) progress.emplace("detecting", images_in(shards), "images");
  for (std::span<const RegionShard> left = shards; !left.empty();) {
    const auto round = left.first(std::min<size_t>(world.size(), left.size()));
    left = left.subspan(round.size());
    int64_t shown = 0;
    const auto report = [&](int64_t done) {
      // The other ranks are taken to be as far as the root.
      const int64_t before = std::exchange(shown, images_in(round) * done / round[0].images);
      if (progress) progress->advance(shown - before);
    };
    world.together([&] {
      if (world.rank() < std::ssize(round)) detect_shard(work, round[world.rank()], report);
    });
  }
}

}  // namespace kshot
