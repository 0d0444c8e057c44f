#include "kshot/preprocess/image_source.hpp"

#include <algorithm>
#include <array>

#include "kshot/formats/archive.hpp"
#include "kshot/formats/problems.hpp"
#include "kshot/formats/text.hpp"
#include "source_forms.hpp"

namespace kshot {
namespace {

/// The forms that a file gives away. Class folders are what remains.
constexpr std::array listed_forms{read_split_tables};

/// Archives and downloads wrap their data in a folder, perhaps beside a note.
std::optional<fs::path> wrapped_folder(const Source& source) {
  std::vector<fs::path> folders;
  std::ranges::copy_if(source.entries, std::back_inserter(folders),
                       [](const fs::path& entry) { return fs::is_directory(entry); });
  if (folders.size() != 1 || !split_named(folders[0].filename().string()).empty()) return std::nullopt;
  return folders[0];
}

Source folder_source(const fs::path& folder, const SourceOptions& options) {
  return {folder, entries_of(folder), options};
}

bool read_any_form(const Source& source, Dataset& dataset) {
  if (!std::ranges::any_of(listed_forms, [&](auto read) { return read(source, dataset); })) {
    const auto inner = wrapped_folder(source);
    if (inner && read_any_form(folder_source(*inner, source.options), dataset)) return true;
    if (!read_class_folders(source, dataset)) return false;
  }
  dataset.folders.push_back(source.folder);
  return true;
}

Source open_source(const fs::path& path, const SourceOptions& options) {
  if (!fs::exists(path)) throw InputError("cannot read {}: there is no such file or folder", path.string());
  if (fs::is_directory(path)) return folder_source(path, options);
  if (!is_archive(path)) return {path.has_parent_path() ? path.parent_path() : ".", {path}, options};
  const fs::path folder = options.scratch / path.filename();
  fs::create_directory(folder);
  extract_archive(path, folder);
  return folder_source(folder, options);
}

/// Several sources may name their images alike, so an id that is taken gets its source's number in front.
void sort_and_distinguish(std::vector<SourceImage>& images) {
  std::ranges::stable_sort(images, {}, &SourceImage::id);
  for (size_t first = 0, i = 1; i < images.size(); ++i) {
    if (images[i].id != images[first].id) {
      first = i;
    } else {
      images[i].id = fmt::format("{}/{}", i - first + 1, images[i].id);
    }
  }
}

}  // namespace

void Dataset::add(const std::string& class_id, const std::string& split, SourceImage image) {
  SourceClass& entry = classes[class_id];
  entry.images.push_back(std::move(image));
  if (!split.empty()) entry.splits.insert(split);
}

std::optional<fs::path> Source::entry(std::string_view name) const {
  const auto found = std::ranges::find(
      entries, name, [](const fs::path& path) { return lower_case(path.filename().string()); });
  return found == entries.end() ? std::nullopt : std::optional(*found);
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (!is_clutter(entry.path().filename())) entries.push_back(entry.path());
  }
  if (error) throw InputError("cannot read {}: {}", folder.string(), error.message());
  std::ranges::sort(entries);
  return entries;
}

std::string split_named(std::string_view name) {
  const std::string lower = lower_case(name);
  if (lower == "train" || lower == "training") return "train";
  if (lower == "val" || lower == "valid" || lower == "validation") return "val";
  return lower == "test" || lower == "testing" ? "test" : "";
}

Dataset read_sources(const std::vector<fs::path>& sources, const SourceOptions& options) {
  Dataset dataset;
  std::set<fs::path> seen;
  for (const auto& path : sources) {
    if (!seen.insert(fs::weakly_canonical(path / "")).second)
      throw InputError("{} is given twice", path.string());
    const SourceOptions own{options.scratch / std::to_string(seen.size()), options.crop};
    fs::create_directory(own.scratch);
    if (!read_any_form(open_source(path, own), dataset)) {
      throw InputError(
          "found no dataset in {}; expected a folder of images for each class, train.csv or base.json lists, "
          "or the files of CIFAR-100, miniImageNet or tieredImageNet",
          path.string());
    }
  }
  if (options.crop && !dataset.has_boxes)
    throw InputError("--crop needs CUB's images.txt and bounding_boxes.txt, and the source has none");
  for (auto& [id, entry] : dataset.classes) sort_and_distinguish(entry.images);
  return dataset;
}

}  // namespace kshot
