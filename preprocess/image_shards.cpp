#include "preprocess/image_shards.hpp"

#include <mutex>

#include "core/parallel.hpp"
#include "core/progress.hpp"
#include "formats/hdf5.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

class ShardWriter {
 public:
  ShardWriter(const std::vector<LabelledImage>& images, const ShardPlan& plan)
      : images_(images),
        plan_(plan),
        image_bytes_(plan.size * plan.size * 3),
        progress_("packing", std::ssize(images), "images") {}

  WrittenShards write() {
    written_.hashes.resize(images_.size());
    written_.used_bits.resize(images_.size());
    const int64_t per_shard = std::max<int64_t>(plan_.shard_bytes / image_bytes_, 1);
    for (int64_t first = 0; first < std::ssize(images_); first += per_shard) {
      write_shard(first, std::min(per_shard, std::ssize(images_) - first));
    }
    return std::move(written_);
  }

 private:
  void write_shard(int64_t first, int64_t count) {
    Hdf5Writer file(
        written_.files.emplace_back(plan_.folder / fmt::format("images-{:05}.h5", written_.files.size())));
    std::vector<int32_t> labels;
    std::vector<std::string> ids;
    for (const auto& image : std::span(images_).subspan(first, count)) {
      labels.push_back(image.label);
      ids.push_back(image.source->id);
    }
    file.write("labels", labels);
    file.write_strings("ids", ids);
    file.create("images", elements_of<uint8_t>, {count, plan_.size, plan_.size, 3});
    const int64_t batch = std::clamp<int64_t>((1 << 20) / image_bytes_, 1, 128);
    parallel_for_each((count + batch - 1) / batch, [&](int64_t i) {
      file.write_rows("images", i * batch, pixels_of(first + i * batch, std::min(batch, count - i * batch)));
    });
    file.close();
  }

  std::string pixels_of(int64_t first, int64_t count) {
    std::string pixels(count * image_bytes_, '\0');
    for (int64_t i = first; i < first + count; ++i) {
      try {
        RgbImage whole = images_[i].source->load();
        written_.used_bits[i] = whole.used_bits;
        const RgbImage image = resized(std::move(whole), plan_.size, plan_.size);
        const std::string_view bytes = bytes_of(std::span(image.pixels));
        bytes.copy(&pixels[(i - first) * image_bytes_], bytes.size());
        written_.hashes[i] = hash64(bytes);
      } catch (const InputError& error) {
        const std::scoped_lock lock(mutex_);
        written_.failures[i] = error.what();
      }
    }
    progress_.advance(count);
    return pixels;
  }

  const std::vector<LabelledImage>& images_;
  const ShardPlan& plan_;
  int64_t image_bytes_;
  Progress progress_;
  WrittenShards written_;
  std::mutex mutex_;
};

}  // namespace

WrittenShards write_image_shards(const std::vector<LabelledImage>& images, const ShardPlan& plan) {
  return ShardWriter(images, plan).write();
}

}  // namespace kshot
