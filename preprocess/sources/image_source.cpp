#include "kshot/preprocess/image_source.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "image_lists.hpp"
#include "kshot/formats/archive.hpp"
#include "kshot/formats/problems.hpp"
#include "kshot/formats/text.hpp"
#include "kshot/formats/unicode.hpp"
#include "source_forms.hpp"

namespace kshot {
namespace {

/// The forms that a file gives away. Class folders are what remains.
constexpr std::array listed_forms{read_cifar_binary,  read_cifar_pickles, read_tiered_imagenet,
                                  read_split_pickles, read_cub,           read_image_lists};

bool read_any_form(const Source& source, Dataset& dataset);

Source folder_source(const fs::path& folder, const SourceOptions& options) {
  return {folder, entries_of(folder), options};
}

/// The new folder has the archive's name, which may be that of a class or a split.
fs::path unpack_into(const fs::path& parent, const fs::path& archive, const SourceOptions& options) {
  const fs::path stem = archive.stem();
  fs::path folder = parent / (stem.extension() == ".tar" ? stem.stem() : stem);
  fs::create_directories(folder);
  extract_archive(archive, folder, options.allowance.get());
  return folder;
}

void note_passed_over(const Source& source, const std::function<bool(const fs::path&)>& was_read,
                      Dataset& dataset) {
  std::vector<std::string> names;
  for (const auto& path : source.entries) {
    if (!was_read(path)) names.push_back(path.filename());
  }
  dataset.note_skipped("files or folders beside the data (name one as a further source to add it)", names);
}

/// Archives and downloads wrap their data in a folder, perhaps beside a note.
bool read_wrapped_folder(const Source& source, Dataset& dataset) {
  const std::vector<fs::path> folders = source.folders();
  if (folders.size() != 1 || fs::equivalent(folders[0], source.folder) ||
      !read_any_form(folder_source(folders[0], source.options), dataset))
    return false;
  note_passed_over(source, [&](const fs::path& path) { return path == folders[0]; }, dataset);
  return true;
}

/// Caltech-101's zip file holds its images as a .tar.gz, and ILSVRC's tar file has a tar file for each class.
bool read_inner_archives(const Source& source, Dataset& dataset) {
  const fs::path folder = source.options.scratch / "inner";
  if (fs::exists(folder)) return false;
  for (const auto& path : source.entries) {
    if (is_archive(path)) unpack_into(folder, path, source.options);
  }
  if (!fs::exists(folder) || !read_any_form(folder_source(folder, source.options), dataset)) return false;
  note_passed_over(source, is_archive, dataset);
  return true;
}

bool read_any_form(const Source& source, Dataset& dataset) {
  const bool found = std::ranges::any_of(listed_forms, [&](auto read) { return read(source, dataset); }) ||
                     read_wrapped_folder(source, dataset) || read_class_folders(source, dataset) ||
                     read_inner_archives(source, dataset);
  if (found) dataset.folders.push_back(source.folder);
  return found;
}

Source open_source(const fs::path& path, SourceOptions options) {
  if (!fs::exists(path)) throw InputError("cannot read {}: there is no such file or folder", path.string());
  if (fs::is_directory(path)) return folder_source(path, options);
  if (!is_archive(path)) return {path.has_parent_path() ? path.parent_path() : ".", {path}, options};
  options.allowance = std::make_shared<uint64_t>(expansion_allowance(path));
  return folder_source(unpack_into(options.scratch / "outer", path, options), options);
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

/// An id that several classes have gets each one's own in front.
void distinguish_across_classes(Dataset& dataset) {
  std::unordered_map<std::string, int> uses;
  for (const auto& [id, entry] : dataset.classes) {
    for (const SourceImage& image : entry.images) ++uses[image.id];
  }
  for (auto& [id, entry] : dataset.classes) {
    for (SourceImage& image : entry.images) {
      if (uses[image.id] > 1) image.id = fmt::format("{}/{}", id, image.id);
    }
  }
}

}  // namespace

SourceClass& Dataset::add(const std::string& class_id, const std::string& split, SourceImage image) {
  const std::string id = escaped_to_utf8(class_id);
  std::vector<std::string>& known = spellings[composed(id)];
  if (std::ranges::count(known, id) == 0) {
    known.push_back(id);
    if (known.size() == 2)
      notes.push_back(fmt::format("'{}' has two Unicode spellings, which are one class", id));
  }
  SourceClass& entry = classes[known[0]];
  image.id = escaped_to_utf8(image.id);
  entry.images.push_back(std::move(image));
  if (!split.empty()) entry.splits.insert(split);
  return entry;
}

void Dataset::note_skipped(std::string_view what, const std::vector<std::string>& names) {
  if (!names.empty())
    notes.push_back(fmt::format("skipped {} {}: {}", names.size(), what, first_few(names, 3)));
}

std::optional<fs::path> Source::entry(std::string_view name) const {
  const auto found = std::ranges::find(
      entries, name, [](const fs::path& path) { return lower_case(path.filename().string()); });
  return found == entries.end() ? std::nullopt : std::optional(*found);
}

std::vector<fs::path> Source::folders() const {
  std::vector<fs::path> folders;
  std::ranges::copy_if(entries, std::back_inserter(folders),
                       [](const fs::path& path) { return fs::is_directory(path); });
  return folders;
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    std::error_code unreadable;
    const bool is_the_new_pack = fs::exists(entry.path() / ".staging", unreadable);
    if (!is_clutter(entry.path().filename()) && !is_the_new_pack) entries.push_back(entry.path());
  }
  if (error) throw InputError("cannot read {}: {}", folder.string(), error.message());
  std::ranges::sort(entries);
  return entries;
}

std::string split_named(std::string_view name) {
  const std::string lower = lower_case(name);
  if (lower == "train" || lower == "training" || lower == "base") return "train";
  if (lower == "val" || lower == "valid" || lower == "validation") return "val";
  return lower == "test" || lower == "testing" || lower == "novel" ? "test" : "";
}

Dataset read_sources(const std::vector<fs::path>& sources, const SourceOptions& options) {
  Dataset dataset;
  std::set<fs::path> seen;
  for (const auto& path : sources) {
    if (!seen.insert(fs::weakly_canonical(path / "")).second)
      throw InputError("{} is given twice", path.string());
    SourceOptions own = options;
    own.scratch /= std::to_string(seen.size());
    fs::create_directory(own.scratch);
    const Source source = open_source(path, own);
    if (read_any_form(source, dataset)) continue;
    const std::vector<SourceImage> loose =
        fs::is_directory(path) || is_archive(path) ? images_under(source.folder) : std::vector<SourceImage>();
    if (loose.empty()) {
      throw InputError(
          "found no dataset in {}; expected a folder of images for each class, train.csv or base.json lists, "
          "or the files of CIFAR-100, miniImageNet or tieredImageNet",
          path.string());
    }
    dataset.loose.insert(dataset.loose.end(), loose.begin(), loose.end());
    dataset.folders.push_back(source.folder);
  }
  if (options.crop && !dataset.has_boxes)
    throw InputError("--crop needs CUB's images.txt and bounding_boxes.txt, and the source has none");
  if (options.class_level != 0 && !dataset.has_class_folders)
    throw InputError("--class-level needs class folders, and the source has another form");
  for (auto& [id, entry] : dataset.classes) sort_and_distinguish(entry.images);
  if (sources.size() > 1) distinguish_across_classes(dataset);
  return dataset;
}

}  // namespace kshot
