#include "preprocess/sources/image_source.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "formats/archive.hpp"
#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "preprocess/sources/source_forms.hpp"

namespace kshot {
namespace {

bool read_any_form(const Source& source, Dataset& dataset);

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
      !read_any_form(source.within(folders[0]), dataset))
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
  if (!fs::exists(folder) || !read_any_form(source.within(folder), dataset)) return false;
  note_passed_over(source, is_archive, dataset);
  return true;
}

struct Form {
  /// Empty for what only holds another form.
  std::string_view name;
  bool (*read)(const Source&, Dataset&);
};

/// Layouts that have a distinctive file are tried first, and class folders last.
constexpr auto forms = std::to_array<Form>({{"CIFAR-100", read_cifar},
                                            {"tieredImageNet", read_tiered_imagenet},
                                            {"pickles", read_split_pickles},
                                            {"CUB-200-2011", read_cub},
                                            {"tables", read_split_tables},
                                            {"tables", read_label_tables},
                                            {"", read_wrapped_folder},
                                            {".cls files", read_side_files},
                                            {"class folders", read_class_folders},
                                            {"", read_inner_archives}});

bool read_any_form(const Source& source, Dataset& dataset) {
  const auto* form =
      std::ranges::find_if(forms, [&](const Form& each) { return each.read(source, dataset); });
  if (form == forms.end()) return false;
  if (!form->name.empty()) dataset.forms.emplace(form->name);
  dataset.folders.push_back(source.folder);
  return true;
}

Source open_source(const fs::path& path, SourceOptions options) {
  if (!fs::exists(path)) throw InputError("cannot read {}: there is no such file or folder", path.string());
  if (fs::is_directory(path)) return {path, entries_of(path), options};
  if (!is_archive(path)) return {path.has_parent_path() ? path.parent_path() : ".", {path}, options, true};
  options.allowance = std::make_shared<uint64_t>(expansion_allowance(path));
  return open_source(unpack_into(options.scratch / "outer", path, options), options);
}

/// For a source of no known form. Tables that --splits names may still give its images classes.
void add_unlabelled(const fs::path& path, const Source& source, Dataset& dataset) {
  const auto is_parquet = [](const fs::path& file) { return extension_of(file) == ".parquet"; };
  if (source.is_one_file ? is_parquet(path) : std::ranges::any_of(source.tree().others, is_parquet))
    throw InputError(
        "kshot can't read the Parquet files of {}; \"Parquet\" in docs/data.md has a few lines of Python "
        "that write class folders",
        path.string());
  if (source.is_one_file || source.tree().images.empty())
    throw InputError(
        "found no dataset in {}; expected a folder of images for each class, a table of images and classes, "
        "or the files of CIFAR-100, miniImageNet or tieredImageNet",
        path.string());
  dataset.add_loose(
      source.images(),
      fmt::format("the source has {} images that are in no class folder, such as {}; put a table with the "
                  "headings 'filename,label' beside them, or name a table's own with --columns",
                  source.tree().images.size(), source.tree().images[0]));
  dataset.folders.push_back(source.folder);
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
  SourceClass& entry = classes[spellings.try_emplace(composed(id), id).first->second];
  image.id = escaped_to_utf8(image.id);
  entry.images.push_back(std::move(image));
  if (!split.empty()) entry.splits.insert(split);
  return entry;
}

void Dataset::add_loose(const std::vector<SourceImage>& images, std::string why) {
  loose.insert(loose.end(), images.begin(), images.end());
  why_loose = std::move(why);
}

std::vector<SourceImage> Dataset::take_images() {
  std::vector<SourceImage> images = std::exchange(loose, {});
  for (auto& [id, entry] : std::exchange(classes, {}))
    std::ranges::move(entry.images, std::back_inserter(images));
  spellings.clear();
  return images;
}

void Dataset::note_skipped(std::string_view what, const std::vector<std::string>& names) {
  if (!names.empty())
    notes.push_back(fmt::format("skipped {} {}: {}", names.size(), what, first_few(names, 3)));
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
    if (!read_any_form(source, dataset)) add_unlabelled(path, source, dataset);
  }
  if (options.crop && !dataset.forms.contains("CUB-200-2011"))
    throw InputError("--crop needs CUB's images.txt and bounding_boxes.txt, and the source has none");
  if (options.class_level != 0 && !dataset.forms.contains("class folders") && dataset.loose.empty())
    throw InputError("--class-level needs class folders, and the source has another form");
  for (auto& [id, entry] : dataset.classes) sort_and_distinguish(entry.images);
  if (sources.size() > 1) distinguish_across_classes(dataset);
  return dataset;
}

}  // namespace kshot
