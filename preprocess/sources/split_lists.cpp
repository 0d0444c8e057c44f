#include "image_lists.hpp"
#include "kshot/formats/csv.hpp"
#include "kshot/formats/problems.hpp"
#include "kshot/formats/text.hpp"
#include "kshot/formats/unicode.hpp"
#include "source_forms.hpp"
#include "splits.hpp"

namespace kshot {
namespace {

bool is_class(std::string_view id, const Dataset& dataset) {
  return dataset.spellings.contains(composed(id));
}

/// Of a table without headings: the first of the columns in which the most classes stand.
size_t likeliest_column(const std::vector<TextLine>& lines, const Dataset& dataset) {
  std::vector<int64_t> known(1);
  for (const auto& line : lines) {
    const std::vector<std::string> cells = cells_of(line.text);
    known.resize(std::max(known.size(), cells.size()));
    for (size_t i = 0; i < cells.size(); ++i) known[i] += is_class(cells[i], dataset) ? 1 : 0;
  }
  return std::ranges::max_element(known) - known.begin();
}

std::vector<TextLine> listed_classes(const fs::path& path, const Dataset& dataset) {
  ColumnNames headings{"wnid", "class_id", "class", "class_name", "classes", "label", "id", "name"};
  std::erase_if(headings, [&](auto word) { return is_class(word, dataset); });
  std::vector<TextLine> lines;
  if (const auto rows = read_columns(path, {headings})) {
    for (const auto& row : *rows) lines.push_back({row.line, row.cells[0]});
    return lines;
  }
  lines = read_lines(path);
  const size_t column = likeliest_column(lines, dataset);
  for (auto& line : lines) {
    if (is_class(line.text, dataset)) continue;
    const std::vector<std::string> cells = cells_of(line.text);
    const bool is_remark = cells.empty() || line.text.starts_with('#') || line.text.starts_with("sep=");
    line.text = is_remark ? "" : column < cells.size() && !cells[column].empty() ? cells[column] : line.text;
  }
  std::erase_if(lines, [](const TextLine& line) { return line.text.empty(); });
  return lines;
}

/// The class with this id, or the only one that differs from it in letter case alone.
SourceClass* class_called(const std::string& id, Dataset& dataset) {
  if (is_class(id, dataset)) return &dataset.classes.at(dataset.spellings.at(composed(id))[0]);
  std::vector<SourceClass*> fits;
  for (auto& [other, entry] : dataset.classes) {
    if (folded(other) == folded(id)) fits.push_back(&entry);
  }
  return fits.size() == 1 ? fits[0] : nullptr;
}

void keep_listed_classes(const std::vector<fs::path>& lists, Dataset& dataset) {
  refuse_loose_images(dataset);
  for (auto& [id, entry] : dataset.classes) entry.splits.clear();
  std::vector<std::string> problems;
  for (const auto& path : lists) {
    const std::string split = split_named(path.stem().string());
    for (const auto& line : listed_classes(path, dataset)) {
      const std::string place = fmt::format("{} line {}", path.string(), line.number);
      SourceClass* entry = class_called(line.text, dataset);
      if (entry == nullptr) {
        problems.push_back(fmt::format("{}: the source has no class '{}'", place, line.text));
      } else if (!entry->splits.empty() && !entry->splits.contains(split)) {
        problems.push_back(fmt::format("{}: '{}' is also in {}", place, line.text, *entry->splits.begin()));
      } else {
        entry->splits = {split};
      }
    }
  }
  refuse_problems("the class lists don't fit the images", problems,
                  "a list has one class to a line, and a class is in one list");
  std::vector<std::string> unlisted;
  for (const auto& [id, entry] : dataset.classes) {
    if (entry.splits.empty()) unlisted.push_back(id);
  }
  for (const auto& id : unlisted) dataset.classes.erase(id);
  if (dataset.classes.empty()) throw InputError("the class lists, such as {}, are empty", lists[0].string());
  if (!unlisted.empty()) {
    dataset.notes.push_back(
        fmt::format("left out {} classes that no list names: {}", unlisted.size(), first_few(unlisted)));
  }
}

void keep_listed_images(const std::vector<ListedImage>& listed, Dataset& dataset) {
  std::vector<SourceImage> available = std::exchange(dataset.loose, {});
  for (auto& [id, entry] : dataset.classes) std::ranges::move(entry.images, std::back_inserter(available));
  dataset.classes.clear();
  dataset.spellings.clear();
  add_listed_images(listed, std::move(available), dataset);
  for (auto& [id, entry] : dataset.classes) std::ranges::sort(entry.images, {}, &SourceImage::id);
}

}  // namespace

void apply_split_lists(const fs::path& folder, Dataset& dataset) {
  std::vector<fs::path> class_lists;
  std::vector<ListedImage> images;
  for (const auto& path : entries_of(folder)) {
    const std::string split = split_named(path.stem().string());
    if (split.empty() || !fs::is_regular_file(path)) continue;
    if (auto rows = read_image_list(path, split)) {
      std::ranges::move(*rows, std::back_inserter(images));
    } else {
      class_lists.push_back(path);
    }
  }
  if (class_lists.empty() && images.empty())
    throw InputError("{} has no train.txt, val.txt or test.txt, nor such .csv files", folder.string());
  if (!class_lists.empty() && !images.empty()) {
    throw InputError(
        "{} lists classes, but the files beside it list images; give it the heading "
        "'filename,label', or move it away",
        class_lists[0].string());
  }
  if (images.empty()) return keep_listed_classes(class_lists, dataset);
  keep_listed_images(images, dataset);
}

}  // namespace kshot
