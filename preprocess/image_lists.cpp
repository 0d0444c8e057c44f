#include "image_lists.hpp"

#include <algorithm>

#include "image_files.hpp"
#include "kshot/formats/csv.hpp"
#include "kshot/formats/problems.hpp"
#include "kshot/formats/text.hpp"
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

/// A name without a folder is looked for in its split's and its class's folder first.
std::string fullest_name(const ListedImage& image) {
  if (image.name.find_first_of("/\\") != std::string::npos) return image.name;
  return fmt::format("{}/{}/{}", image.split, image.class_id, image.name);
}

}  // namespace

std::optional<std::vector<ListedImage>> read_image_table(const fs::path& path, const std::string& split) {
  const auto rows = read_columns(path, {{"filename", "image_name", "file_name", "image", "file", "path"},
                                        {"label", "class_name", "class", "wnid", "category"}});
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
  const ImageIndex index = index_of(available);
  const OrdinalNames ordinals(available);
  std::vector<const ListedImage*> taken_by(available.size());
  std::vector<std::string> problems;
  for (const auto& image : listed) {
    std::vector<int64_t> fits = index.find(fullest_name(image));
    if (fits.empty()) fits = ordinals.find(image);
    if (image.name.empty() || image.class_id.empty()) {
      problems.push_back(fmt::format("{}: the image or its class is missing", image.place));
    } else if (fits.size() != 1) {
      problems.push_back(fmt::format("{}: {}", image.place, index.explain(image.name)));
    } else if (const ListedImage* earlier = std::exchange(taken_by[fits[0]], &image)) {
      problems.push_back(fmt::format("{}: '{}' is also in {}", image.place, image.name, earlier->place));
    } else {
      dataset.add(image.class_id, image.split, std::move(available[fits[0]]));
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

/// {train,val,test}.csv beside the images.
bool read_split_tables(const Source& source, Dataset& dataset) {
  std::vector<ListedImage> listed;
  std::vector<std::string> headless;
  for (const auto& path : source.entries) {
    const std::string split = split_named(path.stem().string());
    const std::string extension = lower_case(path.extension().string());
    if (split.empty() || (extension != ".csv" && extension != ".tsv")) continue;
    if (auto rows = read_image_table(path, split)) {
      std::ranges::move(*rows, std::back_inserter(listed));
    } else {
      headless.push_back(path.string());
    }
  }
  refuse_problems(
      "these tables have no headings for the image and its class", headless,
      "start each with the line 'filename,label'; lists of classes belong in a folder of their own, "
      "for --splits");
  if (listed.empty()) return false;
  add_listed_images(listed, images_under(source.entry("images").value_or(source.folder)), dataset);
  return true;
}

}  // namespace kshot
