#include "preprocess/sources/image_lists.hpp"

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>

#include "core/progress.hpp"
#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "preprocess/sources/class_folders.hpp"

namespace kshot {
namespace {

/// Each row's image, class and perhaps split.
std::optional<std::vector<CsvRow>> table_cells(const fs::path& path,
                                               const std::vector<std::string>& columns) {
  if (extension_of(path) == ".jsonl") return read_json_lines(path, columns);
  if (columns.empty() || !number_in<size_t>(columns[0])) {
    std::vector<ColumnNames> wanted = wanted_headings(columns);
    if (columns.size() < 3 && !read_columns(path, wanted)) wanted.pop_back();
    return read_columns(path, wanted, notify);
  }
  std::vector<CsvRow> rows = read_rows(path);
  if (rows.empty() || rows.back().cells.size() < 2) return std::nullopt;
  for (CsvRow& row : rows) {
    const std::vector<std::string> all = std::exchange(row.cells, {});
    for (const auto& column : columns) {
      const size_t number = number_in<size_t>(column).value_or(0);
      row.cells.push_back(number >= 1 && number <= all.size() ? all[number - 1] : "");
    }
  }
  return rows;
}

std::vector<std::string> paths_below_shared_folders(const std::vector<SourceImage>& images) {
  std::string shared = images.empty() ? "" : images[0].id;
  for (const auto& image : images) shared.erase(std::ranges::mismatch(shared, image.id).in1, shared.end());
  std::vector<std::string> paths;
  for (const auto& image : images) paths.push_back(image.id.substr(shared.rfind('/') + 1));
  return paths;
}

std::string with_plain_spaces(std::string text) {
  boost::replace_all(text, "\u00a0", " ");
  return fmt::to_string(fmt::join(pieces_of(text, " \t\n"), " "));
}

SourceImage cropped_to(SourceImage image, const std::optional<PixelBox>& box) {
  if (!box) return image;
  return {image.id, [image, box] {
            const RgbImage whole = image.load();
            return reading(image.id, [&] { return cropped(whole, *box); });
          }};
}

}  // namespace

std::vector<ColumnNames> wanted_headings(const std::vector<std::string>& columns) {
  std::vector<ColumnNames> wanted{image_headings, class_headings, split_headings};
  for (size_t i = 0; i < columns.size(); ++i) wanted[i] = {columns[i]};
  return wanted;
}

std::optional<ImageList> read_image_list(const fs::path& path, const std::vector<std::string>& columns) {
  const std::string folder = fs::absolute(path).lexically_normal().parent_path().filename();
  std::string split = only_split_in(path.stem().string());
  if (split.empty()) split = split_named(folder);
  if (extension_of(path) == ".json") return read_json_list(path, split);
  const auto rows = table_cells(path, columns);
  if (!rows) return std::nullopt;
  if (rows->empty()) throw InputError("{} lists no images", path.string());
  const auto split_of = [](const CsvRow& row) {
    return row.cells.size() > 2 ? split_named(row.cells[2]) : "";
  };
  const bool has_splits =
      columns.size() > 2 ||
      (split_named(path.stem().string()).empty() &&
       std::ranges::any_of(*rows, [&](const CsvRow& row) { return !split_of(row).empty(); }));
  ImageList listed;
  for (const auto& row : *rows) {
    const std::string place = fmt::format("{} line {}", path.filename().string(), row.line);
    if (has_splits && split_of(row).empty())
      throw InputError("{}: the split '{}' is not train, val or test", place, row.cells[2]);
    listed.push_back({row.cells[0], row.cells[1], has_splits ? split_of(row) : split, place, "", folder});
  }
  return listed;
}

ImageList read_image_lists(const std::vector<fs::path>& files, const std::vector<std::string>& columns) {
  ImageList listed;
  std::vector<std::string> others;
  for (const auto& path : files) {
    if (auto rows = read_image_list(path, columns)) {
      std::ranges::move(*rows, std::back_inserter(listed));
    } else if (extension_of(path) != ".json") {
      others.push_back(path);
    }
  }
  if (!listed.empty())
    refuse_problems("these files have no headings for the image and its class, as those beside them have",
                    others, "start each with the line 'filename,label', or move it away");
  return listed;
}

ImageFinder::ImageFinder(std::vector<SourceImage> available)
    : images(std::move(available)), paths(paths_below_shared_folders(images)), index(paths) {
  for (int64_t i = 0; i < std::ssize(images); ++i) {
    const auto parts = pieces_of(images[i].id, "/_.");
    if (const auto number = parts.size() > 2 ? number_in<int64_t>(parts.end()[-2]) : std::nullopt)
      by_synset[std::string(parts.end()[-3])].emplace_back(*number, i);
  }
  for (auto& [synset, files] : by_synset) std::ranges::sort(files);
}

std::vector<int64_t> ImageFinder::find(const ListedImage& row) const {
  for (const auto& folder : {row.folder, row.split + '/' + row.class_id, row.class_id, row.split}) {
    if (auto fits = index.find(folder + '/' + row.name); fits.size() == 1) return fits;
  }
  std::vector<int64_t> fits = index.find(row.name);
  if (!fits.empty() || !by_synset.contains(row.class_id) || !row.name.starts_with(row.class_id)) return fits;
  // In Ravi and Larochelle's tables, n0153282900000005.jpg is ILSVRC's fifth n01532829_<number>.JPEG.
  const auto& files = by_synset.at(row.class_id);
  const size_t ordinal =
      number_in<size_t>(fs::path(row.name.substr(row.class_id.size())).stem().string()).value_or(0);
  if (ordinal >= 1 && ordinal <= files.size()) fits.push_back(files[ordinal - 1].second);
  return fits;
}

std::vector<SourceImage> images_within_reach(const ImageList& rows, const Source& source) {
  std::set<std::string> outside;
  for (const auto& row : rows) {
    const bool leads_out = row.name.starts_with('/') || row.name.starts_with("../");
    if (leads_out && fs::is_regular_file(source.folder / row.name)) outside.insert(row.name);
  }
  std::vector<SourceImage> images =
      outside.size() < rows.size() ? source.images() : std::vector<SourceImage>();
  for (const auto& path : outside) images.push_back(source.image(path));
  return images;
}

void add_listed_images(const ImageList& rows, const ImageFinder& finder, Dataset& dataset) {
  std::set<std::string> classes;
  for (const auto& row : rows) classes.insert(composed(row.class_id));
  classes.erase("");
  const FolderClasses folders(finder.paths);
  std::vector<const ListedImage*> taken_by(finder.images.size());
  std::map<std::string, std::pair<std::string, bool>> spellings;
  const auto add = [&](const ListedImage& row) {
    if (row.name.empty() || row.class_id.empty()) throw InputError("the image or its class is missing");
    const std::vector<int64_t> fits = finder.find(row);
    if (fits.size() != 1) throw InputError("{}", finder.index.explain(row.name, fits));
    const SourceImage& image = finder.images[fits[0]];
    const std::string own = composed(row.class_id);
    const std::string folder = composed(fs::path(image.id).parent_path().filename().string());
    // "Cat" beside "cat" is a slip, unless the images of both lie in folders of just those names.
    const auto& [first, is_a_folder] =
        spellings.try_emplace(with_plain_spaces(folded(own)), own, folder == own).first->second;
    if (first != own && !(is_a_folder && folder == own))
      throw InputError("the classes '{}' and '{}' differ only in letter case or spaces", first, row.class_id);
    if (row.name.find_first_of("/\\") == std::string::npos && folded(folder) != folded(own) &&
        classes.contains(folder))
      throw InputError("there is no image '{}' of the class '{}', only {}", row.name, row.class_id, image.id);
    if (const ListedImage* earlier = std::exchange(taken_by[fits[0]], &row))
      throw InputError("'{}' is also in {}", row.name, earlier->place);
    const std::string& split = row.split.empty() ? folders.of(finder.paths[fits[0]]).split : row.split;
    dataset.add(row.class_id, split, cropped_to(image, row.box)).name = row.class_name;
  };
  std::vector<std::string> problems;
  for (const auto& row : rows) {
    try {
      add(row);
    } catch (const InputError& error) {
      problems.push_back(fmt::format("{}: {}", row.place, error.what()));
    }
  }
  refuse_problems("the lists don't fit the images", problems, "correct these lines, or add the images");
  if (const auto unlisted = std::ranges::count(taken_by, nullptr); unlisted > 0)
    dataset.notes.push_back(fmt::format("left out {} images that no list names", unlisted));
}

/// {train,val,test}.csv or {base,val,novel}.json, beside the images.
bool read_split_tables(const Source& source, Dataset& dataset) {
  std::vector<fs::path> files = source.entries;
  std::erase_if(files, [](const fs::path& path) {
    const std::string extension = extension_of(path);
    return split_named(path.stem().string()).empty() ||
           (extension != ".csv" && extension != ".tsv" && extension != ".json");
  });
  const ImageList rows = read_image_lists(files, source.options.columns);
  if (rows.empty() || source.options.class_level != 0) return false;
  const auto folder = source.entry("images");
  const bool leads_out = rows[0].name.starts_with("../");
  add_listed_images(
      rows, ImageFinder(images_within_reach(rows, folder && !leads_out ? source.within(*folder) : source)),
      dataset);
  return true;
}

}  // namespace kshot
