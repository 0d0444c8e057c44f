#include "preprocess/pack_images.hpp"

#include <ranges>

#include "core/hash.hpp"
#include "core/progress.hpp"
#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "preprocess/copies.hpp"
#include "preprocess/image_shards.hpp"
#include "preprocess/sources/splits.hpp"
#include "preprocess/text/class_names.hpp"
#include "store/pack_manifest.hpp"
#include "store/pack_update.hpp"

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

std::string images_hash(const Layout& layout, const std::vector<uint64_t>& hashes) {
  std::string text;
  for (const auto& entry : layout.classes)
    text += fmt::format("{}\t{}\t{}\t{}\n", entry.id, entry.name, entry.split, entry.images);
  return digest(text + digest(bytes_of(std::span(hashes))));
}

NewPart write_images_part(Layout& layout, const ShardPlan& plan, const PackImagesOptions& options) {
  nlohmann::json details{{"skipped", nlohmann::json::array()}};
  // Leaving images out changes every later position, so the shards are then written again.
  for (;;) {
    const WrittenShards written = write_image_shards(layout.images, plan);
    if (!written.failures.empty()) {
      const auto causes = written.failures | std::views::values;
      if (!options.skip_bad)
        refuse_problems("some images are bad", {causes.begin(), causes.end()},
                        "replace them, or pass --skip-bad to pack the rest");
      for (const auto& [position, cause] : written.failures) {
        notify("skipped a bad image: " + cause);
        details["skipped"].push_back(layout.images[position].source->id);
      }
      layout.drop(written.failures, options.min_images);
      continue;
    }
    if (!options.bits) refuse_unused_bits(written.used_bits);
    const Copies copies(layout.classes, layout.images, written.hashes);
    if (copies.are_too_many() && !options.keep_copies) {
      const std::map<int64_t, std::string> repeats = copies.within_classes();
      if (repeats.empty()) copies.refuse();
      for (const auto& [position, cause] : repeats)
        details["dropped_copies"].push_back(layout.images[position].source->id);
      layout.drop(repeats, options.min_images);
      continue;
    }
    nlohmann::json preparation = nlohmann::json::object();
    // Results record their pack's preparation, and so carry this mark.
    if (copies.are_too_many()) preparation["kept_copies"] = copies.count();
    details["copies"] = copies.count();
    details["duplicates"] = copies.across_splits();
    return {.name = "images",
            .files = written.files,
            .hash = images_hash(layout, written.hashes),
            .details = details,
            .classes = layout.classes,
            .preparation = preparation};
  }
}

void say_what_was_read(const Dataset& dataset, const Layout& layout) {
  for (const auto& note : dataset.notes) notify(note);
  std::vector<std::string> classes;
  for (const auto& entry : layout.classes)
    classes.push_back(entry.name == entry.id ? entry.id : fmt::format("{} ({})", entry.id, entry.name));
  notify(fmt::format("read as {}: {} images in {} classes: {}", fmt::join(dataset.forms, " and "),
                     layout.images.size(), classes.size(), first_few(classes, 5)));
  constexpr int64_t usual_episode = 16;
  if (const auto small = std::ranges::count_if(
          layout.classes, [](const PackClass& entry) { return entry.images < usual_episode; });
      small > 0)
    notify(
        fmt::format("{0} classes have under {1} images, too few for 1 shot and 15 queries; --min-images {1} "
                    "leaves them out",
                    small, usual_episode));
}

}  // namespace

void pack_images(const PackImagesOptions& options) {
  PackUpdate update(options.out);
  Dataset dataset = read_sources(options.sources, {update.staging(), options.crop, options.class_level,
                                                   options.columns, options.bits.value_or(16)});
  const std::string splits = choose_classes(dataset, options);
  Layout layout(dataset);
  if (!options.names.empty()) rename_classes(layout.classes, here_or_in_source(options.names, dataset));
  say_what_was_read(dataset, layout);
  const int64_t size = options.size ? *options.size : default_size(layout);
  const ShardPlan plan{update.staging(), size, options.shard_megabytes * (1 << 20)};
  NewPart part = write_images_part(layout, plan, options);
  part.preparation.update(
      {{"height", size}, {"width", size}, {"resize", "bicubic"}, {"crop", options.crop}, {"splits", splits}});
  for (const auto& source : options.sources)
    part.details["sources"].push_back(fs::canonical(source).string());
  if (!options.name.empty()) part.details["name"] = escaped_to_utf8(options.name);
  if (options.class_level != 0) part.details["class_level"] = options.class_level;
  if (!options.columns.empty()) part.details["columns"] = options.columns;
  if (options.bits.value_or(16) != 16) part.preparation["bits"] = *options.bits;
  // `pack words --names` may have renamed the classes since.
  if (fs::exists(manifest_path(options.out)) && Pack(options.out).part_hash("images") == part.hash)
    part.classes.clear();
  update.commit(part, options.replace);
}

}  // namespace kshot
