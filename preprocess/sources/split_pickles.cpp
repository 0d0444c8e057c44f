#include <array>

#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "preprocess/sources/array_images.hpp"
#include "preprocess/sources/source_forms.hpp"

namespace kshot {
namespace {

/// Ren et al.'s mini-imagenet-cache-<split>.pkl, which lists each class's rows.
void add_cache_pickle(const fs::path& path, const ArrayFile& file, const PickleValue& root,
                      const std::string& split, Dataset& dataset) {
  const auto images = row_images(path, file, PixelRows::of(root.at("image_data").array()));
  size_t listed = 0;
  for (const auto& [name, rows] : root.at("class_dict").dict()) {
    for (const int64_t row : rows->integers()) {
      if (row < 0 || row >= std::ssize(images))
        throw InputError("it lists the row {} of {} images", row, images.size());
      dataset.add(std::string(name->text()), split, images[row]);
      ++listed;
    }
  }
  if (listed != images.size())
    throw InputError("its classes list {} rows of {} images", listed, images.size());
}

/// Gidaris and Komodakis's miniImageNet_category_split_*.pickle, and Lee et al.'s CIFAR_FS_*.pickle.
void add_category_pickle(const fs::path& path, const ArrayFile& file, const PickleValue& root,
                         const std::string& split, Dataset& dataset) {
  const NdArray& data = root.at("data").array();
  const std::vector<int64_t> labels = root.at("labels").integers();
  // These number their classes across the splits, so a label that two files share is one class.
  std::map<int64_t, std::string> ids = numbered_classes(labels, "");
  if (const PickleValue* names = root.find("catname2label")) {
    for (const auto& [name, label] : names->dict()) ids[label->integer()] = name->text();
  }
  add_labelled_images(row_images(path, file, PixelRows::of(data)), labels, ids, split, dataset);
}

/// Loaders leave pickles of bookkeeping beside those of images.
bool is_bookkeeping(const PickleValue& root) {
  return !std::holds_alternative<PickleValue::Dict>(root.content) ||
         (root.find("data") == nullptr && root.find("image_data") == nullptr);
}

/// Beside folders, a pickle is more likely something else, unless it has a benchmark's name.
bool is_image_pickle(const fs::path& path, const Source& source) {
  const std::string name = lower_case(path.filename().string());
  if (!name.ends_with(".pkl") && !name.ends_with(".pickle")) return false;
  constexpr std::array<std::string_view, 4> starts{"mini-imagenet", "miniimagenet", "cifar_fs", "fc100"};
  return std::ranges::any_of(starts, [&](auto start) { return name.starts_with(start); }) ||
         source.folders().empty();
}

}  // namespace

bool read_split_pickles(const Source& source, Dataset& dataset) {
  bool found = false;
  for (const auto& path : source.entries) {
    if (!is_image_pickle(path, source)) continue;
    const std::string name = path.stem();
    if (source.entries.size() > 1 &&
        (name.ends_with("train_phase_val") || name.ends_with("train_phase_test"))) {
      dataset.notes.push_back(
          fmt::format("left out {}, as the benchmark does: it has more images of the training "
                      "classes; name it as a further source to add them",
                      path.filename().string()));
      continue;
    }
    const ArrayFile file(path);
    const auto pickle = reading(path, [&] { return file.unpickle(); });
    const PickleValue& root = pickle->root();
    if (!source.is_one_file && is_bookkeeping(root)) {
      dataset.notes.push_back(fmt::format("skipped {}, which has no images", path.filename().string()));
      continue;
    }
    reading(path, [&] {
      const auto add = root.find("class_dict") != nullptr ? add_cache_pickle : add_category_pickle;
      add(path, file, root, split_in_name(name), dataset);
    });
    found = true;
  }
  return found;
}

}  // namespace kshot
