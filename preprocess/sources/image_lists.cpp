#include "image_lists.hpp"

#include <algorithm>

#include "image_files.hpp"
#include "kshot/core/progress.hpp"
#include "kshot/formats/csv.hpp"
#include "kshot/formats/problems.hpp"
#include "kshot/formats/text.hpp"
#include "kshot/formats/unicode.hpp"
#include "kshot/preprocess/image_index.hpp"
#include "source_forms.hpp"

namespace kshot {
namespace {

/// Ravi and Larochelle's names: n0153282900000005.jpg is ILSVRC's fifth n01532829_<number>.JPEG.
class OrdinalNames {
 public:
  explicit OrdinalNames(const std::vector<SourceImage>& images) {
    for (int64_t i = 0; i < std::ssize(images); ++i) {
      const auto parts = pieces_of(images[i].id, "/_.");
      if (parts.size() < 3) continue;
      if (const auto number = number_in<int64_t>(parts.end()[-2]))
        by_synset_[std::string(parts.end()[-3])].emplace_back(*number, i);
    }
    for (auto& [synset, files] : by_synset_) std::ranges::sort(files);
  }

  std::vector<int64_t> find(const ListedImage& image) const {
    const auto files = by_synset_.find(image.class_id);
    if (files == by_synset_.end() || !image.name.starts_with(image.class_id)) return {};
    const std::string digits = image.name.substr(0, image.name.find('.')).substr(image.class_id.size());
    const size_t ordinal = number_in<size_t>(digits).value_or(0);
    if (ordinal < 1 || ordinal > files->second.size()) return {};
    return {files->second[ordinal - 1].second};
  }

 private:
  /// Each file's number and position.
  std::map<std::string, std::vector<std::pair<int64_t, int64_t>>> by_synset_;
};

ImageIndex index_of(const std::vector<SourceImage>& images) {
  std::vector<std::string> ids;
  for (const auto& image : images) ids.push_back(image.id);
  return ImageIndex(std::move(ids));
}

std::set<std::string> classes_listed(const std::vector<ListedImage>& listed) {
  std::set<std::string> classes;
  for (const auto& image : listed) classes.insert(image.class_id);
  return classes;
}

/// A name without a folder is looked for in its split's and its class's folder, and then in any folder that
/// is not another class's.
class ListedImageFinder {
 public:
  ListedImageFinder(const std::vector<ListedImage>& listed, const std::vector<SourceImage>& images)
      : classes_(classes_listed(listed)), index_(index_of(images)), ordinals_(images), images_(images) {}

  /// Throws an InputError unless exactly one image fits.
  int64_t find(const ListedImage& image) const {
    if (image.name.empty() || image.class_id.empty()) throw InputError("the image or its class is missing");
    const bool is_bare = image.name.find_first_of("/\\") == std::string::npos;
    std::vector<int64_t> fits = is_bare ? find_bare(image) : index_.find(image.name);
    if (fits.size() == 1) return fits[0];
    if (fits.empty())
      throw InputError("there is no image '{}' of the class '{}'", image.name, image.class_id);
    throw InputError("{}", index_.explain(image.name, fits));
  }

 private:
  std::vector<int64_t> find_bare(const ListedImage& image) const {
    for (const auto& folder : {image.split + '/' + image.class_id, image.class_id, image.split}) {
      if (auto fits = index_.find(folder + '/' + image.name); !fits.empty()) return fits;
    }
    std::vector<int64_t> fits = index_.find(image.name);
    std::erase_if(
        fits, [&](int64_t i) { return classes_.contains(fs::path(images_[i].id).parent_path().filename()); });
    return fits.empty() ? ordinals_.find(image) : fits;
  }

  std::set<std::string> classes_;
  ImageIndex index_;
  OrdinalNames ordinals_;
  std::vector<SourceImage> images_;
};

struct Spelling {
  std::string text;
  bool is_a_folder = false;
};

/// "Cat" beside "cat" is a slip, unless the images of both lie in folders of just those names.
void require_one_spelling(const ListedImage& image, const std::string& id,
                          std::map<std::string, Spelling>& spellings) {
  const std::string text = composed(image.class_id);
  const Spelling own{text, composed(fs::path(id).parent_path().filename().string()) == text};
  const Spelling& first = spellings.emplace(folded(text), own).first->second;
  if (first.text != text && !(first.is_a_folder && own.is_a_folder))
    throw InputError("the classes '{}' and '{}' differ only in letter case", first.text, image.class_id);
}

SourceImage cropped_to(SourceImage image, const std::optional<PixelBox>& box) {
  if (!box) return image;
  return {image.id, [image, box] {
            const RgbImage whole = image.load();
            return reading(image.id, [&] { return cropped(whole, *box); });
          }};
}

/// Lists may also have the paths of images that lie outside their folder.
std::vector<SourceImage> images_within_reach(const std::vector<ListedImage>& listed, const Source& source) {
  std::set<std::string> paths;
  for (const auto& image : listed) {
    const bool leads_out = image.name.starts_with('/') || image.name.starts_with("../");
    if (leads_out && fs::is_regular_file(source.folder / image.name)) paths.insert(image.name);
  }
  std::vector<SourceImage> images;
  if (paths.size() < listed.size()) images = images_under(source.entry("images").value_or(source.folder));
  for (const auto& path : paths) images.push_back(image_file(source.folder, path));
  return images;
}

}  // namespace

std::optional<std::vector<ListedImage>> read_image_list(const fs::path& path, const std::string& split) {
  if (lower_case(path.extension().string()) == ".json") return read_json_list(path, split);
  const auto rows = read_columns(path,
                                 {{"filename", "image_name", "file_name", "image", "image_path", "file_path",
                                   "filepath", "file", "path"},
                                  {"label", "class_name", "class", "wnid", "category"}},
                                 notify);
  if (!rows) return std::nullopt;
  std::vector<ListedImage> listed;
  for (const auto& row : *rows) {
    listed.push_back(
        {row.cells[0], row.cells[1], split, fmt::format("{} line {}", path.filename().string(), row.line)});
  }
  if (listed.empty()) throw InputError("{} lists no images", path.string());
  return listed;
}

void add_listed_images(const std::vector<ListedImage>& listed, std::vector<SourceImage> available,
                       Dataset& dataset) {
  const ListedImageFinder finder(listed, available);
  std::vector<const ListedImage*> taken_by(available.size());
  std::map<std::string, Spelling> spellings;
  std::vector<std::string> problems;
  for (const auto& image : listed) {
    try {
      const int64_t position = finder.find(image);
      if (const ListedImage* earlier = std::exchange(taken_by[position], &image))
        throw InputError("'{}' is also in {}", image.name, earlier->place);
      require_one_spelling(image, available[position].id, spellings);
      dataset.add(image.class_id, image.split, cropped_to(std::move(available[position]), image.box)).name =
          image.class_name;
    } catch (const InputError& error) {
      problems.push_back(fmt::format("{}: {}", image.place, error.what()));
    }
  }
  refuse_problems("the lists don't fit the images", problems, "correct these lines, or add the images");
  if (const auto unlisted = std::ranges::count(taken_by, nullptr); unlisted > 0)
    dataset.notes.push_back(fmt::format("left out {} images that no list names", unlisted));
}

std::vector<SourceImage> images_under(const fs::path& folder) {
  std::vector<SourceImage> images;
  const FileTree tree(folder);
  for (const auto& id : tree.images) images.push_back(image_file(folder, id));
  return images;
}

/// {train,val,test}.csv or {base,val,novel}.json, beside the images.
bool read_image_lists(const Source& source, Dataset& dataset) {
  std::vector<ListedImage> listed;
  std::vector<std::string> headless;
  for (const auto& path : source.entries) {
    const std::string split = split_named(path.stem().string());
    const std::string extension = lower_case(path.extension().string());
    if (split.empty() || (extension != ".csv" && extension != ".tsv" && extension != ".json")) continue;
    if (auto rows = read_image_list(path, split)) {
      std::ranges::move(*rows, std::back_inserter(listed));
    } else if (extension != ".json") {
      headless.push_back(path.string());
    }
  }
  refuse_problems(
      "these tables have no headings for the image and its class", headless,
      "start each with the line 'filename,label'; lists of classes belong in a folder of their own, "
      "for --splits");
  if (listed.empty()) return false;
  add_listed_images(listed, images_within_reach(listed, source), dataset);
  return true;
}

}  // namespace kshot
