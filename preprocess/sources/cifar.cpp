#include "array_images.hpp"
#include "kshot/formats/problems.hpp"
#include "kshot/formats/text.hpp"
#include "source_forms.hpp"

namespace kshot {
namespace {

/// A record is the coarse label, the fine label, and the red, green and blue planes.
void add_cifar_records(const fs::path& path, const std::vector<std::string>& names, Dataset& dataset) {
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

void add_cifar_pickle(const fs::path& path, const std::vector<std::string>& names, Dataset& dataset) {
  const ArrayFile file(path);
  reading(path, [&] {
    const auto pickle = file.unpickle();
    add_labelled_images(row_images(path, file, PixelRows::of(pickle->root().at("data").array())),
                        pickle->root().at("fine_labels").integers(), by_position(names), "", dataset);
  });
}

std::vector<fs::path> cifar_files(const Source& source, const std::string& extension) {
  std::vector<fs::path> files;
  for (const auto* name : {"train", "test"}) {
    if (const auto path = source.entry(name + extension); path && !fs::is_directory(*path))
      files.push_back(*path);
  }
  return files;
}

}  // namespace

// CIFAR's own train and test divide each class's images, so they are pooled and are no splits.

bool read_cifar_binary(const Source& source, Dataset& dataset) {
  const std::vector<fs::path> files = cifar_files(source, ".bin");
  if (files.empty()) return false;
  std::vector<std::string> names;
  for (auto& line : read_lines(source.folder / "fine_label_names.txt")) names.push_back(std::move(line.text));
  if (names.size() != 100)
    throw InputError("{} has {} lines, not CIFAR-100's 100 names",
                     (source.folder / "fine_label_names.txt").string(), names.size());
  for (const auto& path : files) add_cifar_records(path, names, dataset);
  return true;
}

bool read_cifar_pickles(const Source& source, Dataset& dataset) {
  const std::vector<fs::path> files = cifar_files(source, "");
  const fs::path meta = source.folder / "meta";
  if (files.empty() || !fs::is_regular_file(meta)) return false;
  const auto names =
      reading(meta, [&] { return ArrayFile(meta).unpickle()->root().at("fine_label_names").texts(); });
  for (const auto& path : files) add_cifar_pickle(path, names, dataset);
  return true;
}

}  // namespace kshot
