#include "kshot/preprocess/pack_images.hpp"

#include <numeric>

#include "text/class_names.hpp"
#include "image_shards.hpp"
#include "kshot/core/hash.hpp"
#include "kshot/core/progress.hpp"
#include "kshot/formats/problems.hpp"
#include "kshot/store/pack_manifest.hpp"
#include "kshot/store/pack_update.hpp"
#include "sources/splits.hpp"

namespace kshot {
namespace {

/// The order of a pack: by split, then by class.
struct Layout {
  explicit Layout(const Dataset& dataset) {
    for (const auto split : pack_splits) {
      for (const auto& [id, entry] : dataset.classes) {
        if (*entry.splits.begin() == split) add(id, entry);
      }
    }
  }

  void add(const std::string& id, const SourceClass& entry) {
    const auto label = static_cast<int32_t>(classes.size());
    classes.push_back({id, entry.name.empty() ? id : entry.name, *entry.splits.begin(), std::ssize(images),
                       std::ssize(entry.images)});
    for (const auto& image : entry.images) images.push_back({&image, label});
  }

  /// A class that is left with under `min_images` goes too.
  void drop(const std::map<int64_t, std::string>& failures, int64_t min_images) {
    const std::vector<LabelledImage> earlier = std::exchange(images, {});
    for (PackClass& entry : std::exchange(classes, {})) {
      const int64_t first = std::exchange(entry.first_image, std::ssize(images));
      for (int64_t i = first; i < first + entry.images; ++i) {
        if (!failures.contains(i))
          images.push_back({earlier[i].source, static_cast<int32_t>(classes.size())});
      }
      entry.images = std::ssize(images) - entry.first_image;
      if (entry.images == 0 && min_images == 1)
        throw InputError("no image of the class '{}' can be read: {}", entry.id, failures.at(first));
      if (entry.images >= min_images) {
        classes.push_back(std::move(entry));
      } else {
        notify(fmt::format("left out the class '{}', which has {} good images", entry.id, entry.images));
        images.resize(entry.first_image);
      }
    }
    if (classes.empty()) throw InputError("no class has {} good images; lower --min-images", min_images);
  }

  std::vector<PackClass> classes;
  std::vector<LabelledImage> images;
};

/// Enlarging would only cost time, so small squares such as CIFAR's stay as they are.
int64_t default_size(const Layout& layout) {
  constexpr int64_t usual = 84;
  constexpr size_t samples = 32;
  std::set<int64_t> sides;
  for (size_t i = 0; i < samples && sides.size() <= 1; ++i) {
    try {
      const RgbImage image = layout.images[i * layout.images.size() / samples].source->load();
      sides.insert({image.height, image.width});
    } catch (const InputError&) {
      // It is reported with the other bad images.
      continue;
    }
  }
  return sides.size() == 1 ? std::min(*sides.begin(), usual) : usual;
}

/// The groups of images with the same pixels that lie in more than one split. Each names one image of a
/// class.
nlohmann::json duplicates_across_splits(const Layout& layout, const std::vector<uint64_t>& hashes) {
  std::vector<int64_t> order(hashes.size());
  std::iota(order.begin(), order.end(), 0);
  const auto hash_of = [&](int64_t i) { return hashes[i]; };
  const auto class_of = [&](int64_t i) -> const PackClass& { return layout.classes[layout.images[i].label]; };
  std::ranges::stable_sort(order, {}, hash_of);
  auto groups = nlohmann::json::array();
  for (auto first = order.begin(), last = first; first != order.end(); first = last) {
    last = std::find_if(first, order.end(), [&](int64_t i) { return hashes[i] != hashes[*first]; });
    if (class_of(*first).split == class_of(last[-1]).split) continue;
    auto& group = groups.emplace_back();
    for (const int64_t i : std::span(first, last)) {
      if (!group.empty() && group.back()["class"] == class_of(i).id) continue;
      group.push_back(
          {{"image", layout.images[i].source->id}, {"class", class_of(i).id}, {"split", class_of(i).split}});
    }
  }
  return groups;
}

/// A copy within a class can be its own query's support image. Two of everything means a doubled source.
void check_copies(const Layout& layout, const std::vector<uint64_t>& hashes) {
  int64_t copies = 0;
  for (const PackClass& entry : layout.classes) {
    std::map<uint64_t, int64_t> counts;
    for (const uint64_t hash : std::span(hashes).subspan(entry.first_image, entry.images)) ++counts[hash];
    copies += entry.images - std::ssize(counts);
    if (counts.size() > 1 &&
        std::ranges::all_of(counts, [](const auto& count) { return count.second == 2; })) {
      throw InputError(
          "every image of the class '{}' is there twice; is a file, folder or archive among the sources a "
          "copy of another?",
          entry.id);
    }
  }
  if (copies > 0) notify(fmt::format("{} images repeat another of their own class, and are kept", copies));
}

std::string images_hash(const Layout& layout, const std::vector<uint64_t>& hashes) {
  std::string text;
  for (const auto& entry : layout.classes)
    text += fmt::format("{}\t{}\t{}\t{}\n", entry.id, entry.name, entry.split, entry.images);
  return digest(text + digest(bytes_of(std::span(hashes))));
}

NewPart write_images_part(Layout& layout, const ShardPlan& plan, const PackImagesOptions& options) {
  WrittenShards written = write_image_shards(layout.images, plan);
  std::vector<std::string> bad;
  auto skipped = nlohmann::json::array();
  while (!written.failures.empty()) {
    for (const auto& [position, cause] : written.failures) {
      bad.push_back(cause);
      skipped.push_back(layout.images[position].source->id);
    }
    if (!options.skip_bad)
      refuse_problems("some images are bad", bad, "replace them, or pass --skip-bad to pack the rest");
    layout.drop(written.failures, options.min_images);
    written = write_image_shards(layout.images, plan);
  }
  check_copies(layout, written.hashes);
  for (const auto& cause : bad) notify("skipped a bad image: " + cause);
  return {.name = "images",
          .files = written.files,
          .hash = images_hash(layout, written.hashes),
          .details = {{"skipped", skipped}, {"duplicates", duplicates_across_splits(layout, written.hashes)}},
          .classes = layout.classes};
}

}  // namespace

void pack_images(const PackImagesOptions& options) {
  PackUpdate update(options.out);
  Dataset dataset = read_sources(options.sources, {update.staging(), options.crop, options.class_level});
  const std::string splits = choose_classes(dataset, options);
  for (const auto& note : dataset.notes) notify(note);
  Layout layout(dataset);
  if (!options.names.empty()) rename_classes(layout.classes, here_or_in_source(options.names, dataset));
  const int64_t size = options.size ? *options.size : default_size(layout);
  const ShardPlan plan{update.staging(), size, options.shard_megabytes * (1 << 20)};
  NewPart part = write_images_part(layout, plan, options);
  part.preparation = {
      {"height", size}, {"width", size}, {"resize", "bicubic"}, {"crop", options.crop}, {"splits", splits}};
  for (const auto& source : options.sources)
    part.details["sources"].push_back(fs::canonical(source).string());
  if (options.class_level != 0) part.details["class_level"] = options.class_level;
  // `pack words --names` may have renamed the classes since.
  if (fs::exists(manifest_path(options.out)) && Pack(options.out).part_hash("images") == part.hash)
    part.classes.clear();
  update.commit(part, options.replace);
}

}  // namespace kshot
