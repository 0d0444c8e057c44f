#include "formats/archive.hpp"
#include "formats/npy.hpp"
#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "preprocess/sources/array_images.hpp"
#include "preprocess/sources/source_forms.hpp"
#include "store/pack.hpp"

namespace kshot {
namespace {

/// A list of PNG files, each an array of bytes.
std::vector<SourceImage> png_pickle_images(const fs::path& path) {
  const auto file = std::make_shared<const ArrayFile>(path);
  const auto pickle = file->unpickle();
  std::vector<SourceImage> images;
  for (const auto* png : pickle->root().list()) {
    const std::string id = row_id(path, std::ssize(images));
    images.push_back({id, [id, file, bytes = png->array().data] {
                        return reading(id, [&] { return decode_image(file->copy_of(bytes.view())); });
                      }});
  }
  return images;
}

/// The array is too large for memory, so it is unpacked to a file. OpenCV wrote it, blue first.
std::vector<SourceImage> npz_images(const fs::path& path, const SourceOptions& options) {
  const fs::path folder = options.scratch / path.stem();
  extract_archive(path, folder, options.allowance.get());
  return reading(path, [&] {
    if (!fs::exists(folder / "images.npy")) throw InputError("it has no array named 'images'");
    const ArrayFile file(folder / "images.npy");
    PixelRows rows = PixelRows::of(parse_npy(file.bytes()));
    if (rows.order == PixelOrder::rgb) rows.order = PixelOrder::bgr;
    return row_images(path, file, std::move(rows));
  });
}

/// Each split's labels start at 0, and two classes are named "crane", so a name that is taken gets its label.
void add_tiered_split(std::vector<SourceImage> images, const PickleValue& root, const std::string& split,
                      Dataset& dataset) {
  const auto labels =
      root.at(root.find("label_specific") != nullptr ? "label_specific" : "labels").integers();
  std::map<int64_t, std::string> ids = numbered_classes(labels, split);
  if (const PickleValue* listed = root.find("label_specific_str")) {
    const std::vector<std::string> names = listed->texts();
    for (auto& [label, id] : ids) {
      if (label < 0 || label >= std::ssize(names))
        throw InputError("no class name goes with the label {}", label);
      const std::string name = escaped_to_utf8(names[label]);
      id = dataset.classes.contains(name) ? fmt::format("{} ({})", name, id) : name;
      dataset.classes[id].name = name;
    }
  }
  add_labelled_images(std::move(images), labels, ids, split, dataset);
}

}  // namespace

/// Ren et al.'s <split>_images_png.pkl or <split>_images.npz, with <split>_labels.pkl.
bool read_tiered_imagenet(const Source& source, Dataset& dataset) {
  bool found = false;
  for (const auto name : pack_splits) {
    const std::string split(name);
    const auto pngs = source.entry(split + "_images_png.pkl");
    const auto npz = source.entry(split + "_images.npz");
    if (!pngs && !npz) continue;
    const fs::path labels = source.folder / (split + "_labels.pkl");
    if (!fs::exists(labels))
      throw InputError("{} needs {} beside it", (pngs ? *pngs : *npz).string(), labels.filename().string());
    auto images =
        pngs ? reading(*pngs, [&] { return png_pickle_images(*pngs); }) : npz_images(*npz, source.options);
    reading(labels, [&] {
      add_tiered_split(std::move(images), ArrayFile(labels).unpickle()->root(), split, dataset);
    });
    found = true;
  }
  return found;
}

}  // namespace kshot
