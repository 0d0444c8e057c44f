#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "preprocess/sources/array_images.hpp"
#include "preprocess/sources/source_forms.hpp"

namespace kshot {
namespace {

/// A record is the coarse label, the fine label, and the red, green and blue planes.
void add_cifar_records(const fs::path& path, const fs::path& names_file, Dataset& dataset) {
  std::vector<std::string> names;
  for (auto& line : read_lines(names_file)) names.push_back(std::move(line.text));
  if (names.size() != 100)
    throw InputError("{} has {} lines, not CIFAR-100's 100 names", names_file.string(), names.size());
  constexpr int64_t record_bytes = 2 + 3 * 32 * 32;
  const ArrayFile file(path);
  const SharedBytes& bytes = file.bytes();
  reading(path, [&] {
    refuse_web_page(bytes.view());
    if (bytes.size() % record_bytes != 0)
      throw InputError("it is cut short, or is not CIFAR-100's records of {} bytes", record_bytes);
    const PixelRows rows{bytes, std::ssize(bytes.view()) / record_bytes, 32, 32, PixelOrder::planes, 2};
    std::vector<int64_t> labels;
    for (int64_t row = 0; row < rows.count; ++row)
      labels.push_back(static_cast<uint8_t>(bytes.view()[row * record_bytes + 1]));
    add_labelled_images(row_images(path, file, rows), labels, by_position(names), "", dataset);
  });
}

void add_cifar_pickle(const fs::path& path, const fs::path& meta, Dataset& dataset) {
  const auto names =
      reading(meta, [&] { return ArrayFile(meta).unpickle()->root().at("fine_label_names").texts(); });
  const ArrayFile file(path);
  reading(path, [&] {
    const auto pickle = file.unpickle();
    add_labelled_images(row_images(path, file, PixelRows::of(pickle->root().at("data").array())),
                        pickle->root().at("fine_labels").integers(), by_position(names), "", dataset);
  });
}

}  // namespace

/// CIFAR's own train and test divide each class's images, so they are pooled and are no splits.
bool read_cifar(const Source& source, Dataset& dataset) {
  const fs::path meta = source.folder / "meta";
  bool found = false;
  for (const std::string_view name : {"train.bin", "test.bin", "train", "test"}) {
    const auto path = source.entry(name);
    if (!path || fs::is_directory(*path) || !(name.ends_with(".bin") || fs::is_regular_file(meta))) continue;
    if (name.ends_with(".bin")) {
      add_cifar_records(*path, source.folder / "fine_label_names.txt", dataset);
    } else {
      add_cifar_pickle(*path, meta, dataset);
    }
    found = true;
  }
  return found;
}

}  // namespace kshot
