#include <fstream>
#include <ranges>

#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "preprocess/sources/class_folders.hpp"
#include "preprocess/sources/image_lists.hpp"

namespace kshot {
namespace {

/// The text files beside the images, and in the folders of splits and of annotations.
std::vector<fs::path> possible_tables(const Source& source) {
  static const auto folders = pieces_of("split splits annotations labels meta metadata");
  static const auto extensions = pieces_of(".csv .tsv .txt .jsonl");
  std::vector<fs::path> files = source.entries;
  for (const auto& folder : source.folders()) {
    const std::string name = lower_case(folder.filename().string());
    if (!split_named(name).empty() || std::ranges::count(folders, name) > 0)
      std::ranges::copy(entries_of(folder), std::back_inserter(files));
  }
  std::erase_if(files, [](const fs::path& path) {
    return std::ranges::count(extensions, extension_of(path)) == 0 || !fs::is_regular_file(path);
  });
  return files;
}

bool names_an_image(std::string_view cell, const ImageFinder& finder) {
  return has_image_extension(cell) || !finder.index.find(cell).empty();
}

/// Goes by the first bytes, whatever their encoding, so that a file about something else is never refused.
bool names_images(const fs::path& path, const ImageFinder& finder) {
  std::string start(8192, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  std::erase(start, '\0');
  int64_t balance = 0;
  for (const auto line : pieces_of(start, "\r\n")) {
    const auto has_one = [&](std::string_view separators) {
      return std::ranges::any_of(pieces_of(line, separators),
                                 [&](auto cell) { return names_an_image(cell, finder); });
    };
    // A third of the lines will do, since a small table may be mostly titles.
    if (!pieces_of(line, "\t;,| ").empty()) balance += has_one("\t;,|\"") || has_one(" ") ? 2 : -1;
  }
  return balance > 0;
}

/// Whether the rows group the images just as the folders do, under whatever names.
bool agrees(const ImageList& rows, const ImageFinder& finder, const FolderClasses& folders) {
  std::map<std::string_view, std::string_view> folder_of;
  std::map<std::string_view, std::string_view> class_of;
  return !folders.is_ambiguous() && std::ranges::all_of(rows, [&](const ListedImage& row) {
    std::vector<int64_t> fits = finder.find(row);
    // A table from before the images were moved still speaks of them.
    if (fits.empty()) fits = finder.index.find(row.name.substr(row.name.find_last_of("/\\") + 1));
    if (fits.size() != 1) return true;
    const std::string& folder = folders.of(finder.paths[fits[0]]).class_id;
    return !folder.empty() && folder_of.emplace(row.class_id, folder).first->second == folder &&
           class_of.emplace(folder, row.class_id).first->second == row.class_id;
  });
}

std::set<std::string> classes_in(const ImageList& rows) {
  const auto ids = rows | std::views::transform(&ListedImage::class_id);
  return {ids.begin(), ids.end()};
}

/// A --columns for each column of a table whose values repeat as classes do. None, if one of its columns
/// agrees with the folders.
std::vector<std::string> column_choices(const fs::path& path, const ImageFinder& finder,
                                        const FolderClasses& folders) {
  const std::vector<CsvRow> rows = read_rows(path);
  const std::vector<std::string>& last = rows.back().cells;
  auto named = std::ranges::find_if(last, has_image_extension);
  if (named == last.end())
    named = std::ranges::find_if(last, [&](const auto& cell) { return names_an_image(cell, finder); });
  const size_t image = named - last.begin();
  const auto first = std::ranges::find_if(rows, [&](const CsvRow& row) {
    return image < row.cells.size() && names_an_image(row.cells[image], finder);
  });
  const auto heading = [&](size_t column) {
    return first == rows.begin() || first[-1].cells.size() <= std::max(image, column)
               ? std::to_string(column + 1)
               : plain_heading(first[-1].cells[column]);
  };
  std::vector<std::string> choices;
  constexpr size_t most_columns = 20;
  for (size_t column = 0; column < std::min(last.size(), most_columns); ++column) {
    ImageList listed;
    for (const CsvRow& row : std::span(first, rows.end())) {
      if (std::max(image, column) < row.cells.size())
        listed.push_back({.name = row.cells[image], .class_id = row.cells[column]});
    }
    const std::set<std::string> classes = classes_in(listed);
    if (column == image || classes.size() < 2 || 2 * classes.size() > listed.size() ||
        !split_named(last[column]).empty())
      continue;
    if (agrees(listed, finder, folders)) return {};
    choices.push_back(
        describe_choice(fmt::format("--columns {},{}", heading(image), heading(column)), classes));
  }
  return choices;
}

}  // namespace

/// Any other tables that name the images. They give the classes, unless the folders give the same or others.
bool read_label_tables(const Source& source, Dataset& dataset) {
  std::vector<fs::path> files = possible_tables(source);
  if (files.empty() || source.options.class_level != 0) return false;
  const ImageFinder finder(source.images());
  const FolderClasses folders(finder.paths);
  // A file that is named after an image is its caption or its boxes.
  std::erase_if(files, [&](const fs::path& path) {
    return (extension_of(path) == ".txt" && !finder.index.find(path.stem().string()).empty()) ||
           !names_images(path, finder);
  });
  ImageList rows;
  std::vector<fs::path> tables;
  for (const auto& path : files) {
    const auto own = read_image_list(path, source.options.columns);
    if (own) std::ranges::copy(*own, std::back_inserter(rows));
    if (own) tables.push_back(path);
  }
  const bool has_splits = std::ranges::none_of(rows, &std::string::empty, &ListedImage::split);
  const bool is_chosen = source.is_one_file || !source.options.columns.empty() || !folders.has_classes();
  if (!rows.empty() && !is_chosen && agrees(rows, finder, folders)) {
    if (has_splits) dataset.split_tables = tables;
    return false;
  }
  if (tables.size() > 1 && !has_splits) {
    dataset.add_loose(finder.images,
                      fmt::format("several tables give the images' classes: {}; name one as the source",
                                  first_few({tables.begin(), tables.end()})));
    return true;
  }
  if (!rows.empty() && (is_chosen || folders.is_ambiguous())) {
    const ImageFinder within_reach(images_within_reach(rows, source));
    if (!within_reach.images.empty()) add_listed_images(rows, within_reach, dataset);
    return !within_reach.images.empty();
  }
  for (const auto& path : tables.empty() ? files : tables) {
    std::vector<std::string> choices =
        extension_of(path) == ".jsonl" ? std::vector<std::string>() : column_choices(path, finder, folders);
    if (choices.empty() && !rows.empty())
      choices.push_back(describe_choice("naming it as the source", classes_in(rows)));
    if (choices.empty()) continue;
    std::ranges::copy(folders.choices(), std::back_inserter(choices));
    dataset.add_loose(
        finder.images,
        fmt::format("{} names the images, and may give their classes:\n  {}\nchoose one of these",
                    path.filename().string(), fmt::join(choices, "\n  ")));
    return true;
  }
  return false;
}

}  // namespace kshot
