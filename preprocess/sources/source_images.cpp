#include "kshot/preprocess/source_images.hpp"

#include <unordered_map>

#include <nlohmann/json.hpp>

#include "kshot/core/error.hpp"

namespace kshot {
namespace {

/// Empty unless the dataset has them all.
std::vector<SourceImage> in_pack_order(const Dataset& dataset, const Pack& pack) {
  std::unordered_map<std::string_view, const SourceImage*> by_id;
  for (const auto& [class_id, entry] : dataset.classes) {
    for (const auto& image : entry.images) by_id[image.id] = &image;
  }
  for (const auto& image : dataset.loose) by_id[image.id] = &image;
  std::vector<SourceImage> images;
  for (const auto& id : pack.image_ids()) {
    if (!by_id.contains(id)) return {};
    images.push_back(*by_id[id]);
  }
  return images;
}

}  // namespace

RgbImage packed_image(const Pack& pack, int64_t image) {
  RgbImage copy(pack.height(), pack.width());
  size_t offset = image * copy.pixels.size();
  for (const auto shard : pack.image_shards()) {
    if (offset < shard.size()) {
      std::ranges::copy(shard.subspan(offset, copy.pixels.size()), copy.pixels.begin());
      break;
    }
    offset -= shard.size();
  }
  return copy;
}

SourceImages::SourceImages(Pack pack, const fs::path& scratch) : pack_(std::move(pack)), scratch_(scratch) {
  const auto sources = pack_.part_details("images").value("sources", std::vector<std::string>());
  if (std::ranges::any_of(sources, [](const std::string& source) { return !fs::exists(source); })) return;
  const nlohmann::json& details = pack_.part_details("images");
  const SourceOptions options{
      scratch_.path(), pack_.preparation().value("crop", false), details.value("class_level", int64_t{0}),
      details.value("columns", std::vector<std::string>()), pack_.preparation().value("bits", 16)};
  try {
    images_ = in_pack_order(read_sources({sources.begin(), sources.end()}, options), pack_);
  } catch (const InputError&) {
    // What is left of the source is no longer a dataset.
    images_.clear();
  }
}

RgbImage SourceImages::load(int64_t image) const {
  RgbImage packed = packed_image(pack_, image);
  if (!available()) return packed;
  RgbImage full = images_.at(image).load();
  if (resized(full, packed.height, packed.width).pixels != packed.pixels) {
    throw InputError("{} has changed since {} was made from it; pack the images again", images_[image].id,
                     pack_.folder().string());
  }
  return full;
}

}  // namespace kshot
