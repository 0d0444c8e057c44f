#include <ranges>

#include "formats/csv.hpp"
#include "formats/json.hpp"
#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "preprocess/sources/source_forms.hpp"
#include "preprocess/sources/splits.hpp"

namespace kshot {
namespace {

/// Finds the class with an id, or else the only one that differs from it in letter case or leading zeros.
class ClassIndex {
 public:
  explicit ClassIndex(const std::vector<std::string>& ids) {
    for (const auto& id : ids) by_key_.emplace(key_of(id), id);
  }

  /// Empty if there is none.
  std::string find(const std::string& name) const {
    const auto [first, last] = by_key_.equal_range(key_of(name));
    const auto same = std::find_if(
        first, last, [&](const auto& entry) { return composed(entry.second) == composed(name); });
    return same != last ? same->second : std::distance(first, last) == 1 ? first->second : "";
  }

 private:
  static std::string key_of(const std::string& id) {
    return number_in<uint64_t>(id) ? std::to_string(*number_in<uint64_t>(id)) : folded(id);
  }

  std::multimap<std::string, std::string> by_key_;
};

struct ListedClass {
  std::string name;
  std::string split;
  std::string place;
};

/// A class on each line. In a table, the classes are the first of the columns in which the most of them
/// stand.
std::vector<ListedClass> classes_in_text(const fs::path& path, const ClassIndex& index) {
  const std::string split = split_in_name(path.stem().string());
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
    const bool is_class = !index.find(text).empty();
    if (!is_class && (text.starts_with('#') || text.starts_with("sep="))) continue;
    const auto& cells = rows.emplace_back(number, is_class ? std::vector{text} : cells_of(text)).cells;
    known.resize(std::max(known.size(), cells.size()));
    for (size_t i = 0; i < cells.size(); ++i) known[i] += index.find(cells[i]).empty() ? 0 : 1;
  }
  const size_t column = std::ranges::max_element(known) - known.begin();
  bool started = false;
  for (const CsvRow& row : rows) {
    if (row.cells.empty()) continue;
    const std::string& name = row.cells[std::min(column, row.cells.size() - 1)];
    const std::string heading = index.find(name).empty() ? plain_heading(name) : "";
    started = started || heading.empty();
    const bool is_heading =
        heading == "id" || heading == "name" || std::ranges::count(class_headings, heading) > 0;
    if (is_heading && !started) listed.clear();
    if (!is_heading) listed.push_back({name, split, place(row.line)});
  }
  return listed;
}

/// {"train": ["cat"], ...}, or one such list in a file that is named after its split.
std::vector<ListedClass> classes_in_json(const fs::path& path) {
  const std::string text = read_text(path);
  nlohmann::json lists = reading(path, [&] { return parse_json(text); });
  if (!lists.is_object()) lists = nlohmann::json::object({{split_in_name(path.stem().string()), lists}});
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
  for (const auto split_of : {split_named, split_in_name}) {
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
      const std::string id = index.find(row.name);
      const std::string split = split_named(row.split);
      if (id.empty()) {
        problems.push_back(fmt::format("{}: the source has no class '{}'", row.place, row.name));
      } else if (split.empty()) {
        problems.push_back(fmt::format("{}: the split '{}' is not train, val or test", row.place, row.split));
      } else if (splits.emplace(id, split).first->second != split) {
        problems.push_back(fmt::format("{}: '{}' is also in {}", row.place, row.name, splits[id]));
      }
    }
  }
  refuse_problems("the class lists don't fit the images", problems,
                  "a list has one class to a line, and a class is in one list; " + splits_advice(ids.size()));
  if (splits.empty()) throw InputError("the class lists, such as {}, are empty", files[0].string());
  return splits;
}

}  // namespace kshot
