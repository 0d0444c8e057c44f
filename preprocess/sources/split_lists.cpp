#include "formats/csv.hpp"
#include "formats/json.hpp"
#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "preprocess/sources/class_index.hpp"
#include "preprocess/sources/source_forms.hpp"
#include "preprocess/sources/splits.hpp"

namespace kshot {
namespace {

struct ListedClass {
  std::string name;
  std::string split;
  std::string place;
};

bool is_class_heading(std::string_view cell) {
  return std::ranges::count(class_headings, plain_heading(cell)) > 0;
}

/// A class on each line. In a table, they are in the column that has the most of them. Its heading counts as
/// one, since a column that numbers the rows may fit numbered classes just as well.
std::vector<ListedClass> classes_in_text(const fs::path& path, const ClassIndex& index) {
  const std::string split = only_split_in(path.stem().string());
  const auto place = [&](int64_t line) { return fmt::format("{} line {}", path.string(), line); };
  std::vector<ListedClass> listed;
  if (split.empty()) {
    const auto rows = read_columns(path, {class_headings, split_headings});
    if (!rows)
      throw InputError("{} is not named after a split, and has no headings 'class,split'", path.string());
    for (const CsvRow& row : *rows) listed.push_back({row.cells[0], row.cells[1], place(row.line)});
    return listed;
  }
  std::vector<CsvRow> rows;
  std::vector<int64_t> known(1);
  for (const auto& [number, text] : read_lines(path)) {
    const bool is_class = index.contains(text);
    if (!is_class && (text.starts_with('#') || text.starts_with("sep="))) continue;
    const auto& cells = rows.emplace_back(number, is_class ? std::vector{text} : cells_of(text)).cells;
    known.resize(std::max(known.size(), cells.size()));
    for (size_t i = 0; i < cells.size(); ++i)
      known[i] += index.contains(cells[i]) || is_class_heading(cells[i]) ? 1 : 0;
  }
  const size_t column = std::ranges::max_element(known) - known.begin();
  bool started = false;
  for (const CsvRow& row : rows) {
    if (row.cells.empty()) continue;
    const std::string& name = row.cells[std::min(column, row.cells.size() - 1)];
    started = started || index.contains(name);
    const bool is_heading = !index.contains(name) && (is_class_heading(name) || lower_case(name) == "id" ||
                                                      lower_case(name) == "name");
    // What stands above the headings is a title.
    if (is_heading && !started) listed.clear();
    if (!is_heading) listed.push_back({name, split, place(row.line)});
  }
  return listed;
}

/// {"train": ["cat"], ...}, or one such list in a file that is named after its split.
std::vector<ListedClass> classes_in_json(const fs::path& path) {
  const std::string text = read_text(path);
  nlohmann::json lists = reading(path, [&] { return parse_json(text); });
  if (!lists.is_object()) lists = nlohmann::json::object({{only_split_in(path.stem().string()), lists}});
  std::vector<ListedClass> listed;
  for (const auto& [key, names] : lists.items()) {
    if (split_in_name(key).empty() || !names.is_array()) continue;
    for (const auto& name : names) {
      listed.push_back({name.is_string() ? name.get<std::string>() : fmt::format("{:.60}", name.dump()),
                        split_in_name(key), fmt::format("{}, {}", path.string(), key)});
    }
  }
  if (listed.empty())
    throw InputError(R"({} has no class lists such as {{"train": ["cat", "dog"]}})", path.string());
  return listed;
}

}  // namespace

std::vector<fs::path> split_files(const fs::path& path) {
  if (!fs::is_directory(path)) return fs::exists(path) ? std::vector{path} : std::vector<fs::path>();
  static const auto extensions = pieces_of(".txt .csv .tsv .json");
  std::vector<fs::path> files;
  for (const auto split_of : {split_named, only_split_in}) {
    for (const auto& file : entries_of(path)) {
      const bool is_list = !file.has_extension() || std::ranges::count(extensions, extension_of(file)) > 0;
      if (is_list && !split_of(file.stem().string()).empty() && fs::is_regular_file(file))
        files.push_back(file);
    }
    if (!files.empty()) break;
  }
  return files;
}

SplitMap listed_splits(const std::vector<fs::path>& files, const std::vector<std::string>& ids) {
  const ClassIndex index(ids);
  SplitMap splits;
  std::vector<std::string> problems;
  for (const auto& path : files) {
    for (const auto& row :
         extension_of(path) == ".json" ? classes_in_json(path) : classes_in_text(path, index)) {
      const int64_t label = index.find(row.name);
      const std::string split = split_named(row.split);
      if (label < 0) {
        problems.push_back(fmt::format("{}: the source has no class '{}'", row.place, row.name));
      } else if (split.empty()) {
        problems.push_back(fmt::format("{}: the split '{}' is not train, val or test", row.place, row.split));
      } else if (splits.emplace(ids[label], split).first->second != split) {
        problems.push_back(fmt::format("{}: '{}' is also in {}", row.place, row.name, splits[ids[label]]));
      }
    }
  }
  refuse_problems("the class lists don't fit the images", problems,
                  "a list has one class to a line, and a class is in one list; " + splits_advice(ids.size()));
  if (splits.empty()) throw InputError("the class lists, such as {}, are empty", files[0].string());
  return splits;
}

}  // namespace kshot
