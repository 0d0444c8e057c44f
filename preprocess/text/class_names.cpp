#include "preprocess/text/class_names.hpp"

#include <map>
#include <set>

#include "core/progress.hpp"
#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "formats/unpacked_path.hpp"
#include "preprocess/sources/class_index.hpp"
#include "preprocess/text/name_words.hpp"

namespace kshot {
namespace {

std::string_view stripped(std::string_view text, std::string_view marks) {
  text.remove_prefix(std::min(text.find_first_not_of(marks), text.size()));
  return text.substr(0, text.find_last_not_of(marks) + 1);
}

/// The id that starts a line, and the rest. Ids may have spaces in them, so the longest counts, unless a tab
/// ends it.
std::optional<std::pair<std::string_view, std::string_view>> id_starting(std::string_view line,
                                                                         const ClassIndex& index) {
  constexpr std::string_view gaps = " ,;|:=";
  constexpr size_t longest_id = 1000;
  const size_t tab = line.find('\t');
  for (size_t end = tab < line.size() ? tab : line.find_last_of(gaps, longest_id);
       end > 0 && end < line.size(); end = tab < line.size() ? 0 : line.find_last_of(gaps, end - 1)) {
    for (const auto id : {line.substr(0, end), stripped(line.substr(0, end), "{\"'.) ")}) {
      if (index.contains(id)) return std::pair(id, line.substr(end));
    }
  }
  return std::nullopt;
}

/// Whether the first column has every class, and something other than spaces divides the cells. Such a file
/// needs no second reading, which would double the time for WordNet's 82,000 lines.
bool is_whole_table(const std::vector<CsvRow>& rows, const ClassIndex& index) {
  std::set<int64_t> labels{-1};
  bool has_spaces = false;
  for (const CsvRow& row : rows) {
    if (row.cells.size() < 2) continue;
    labels.insert(index.find(row.cells[0]));
    has_spaces = has_spaces || row.cells[1].find(' ') != std::string::npos;
  }
  return has_spaces && labels.size() > index.size();
}

/// A line such as "n01 house finch, linnet", "7 n01 finch" or "7: 'finch'," is a row of two cells.
std::vector<CsvRow> rows_of_names(const fs::path& path, const ClassIndex& index) {
  if (lower_case(path.extension().string()) == ".json") return read_json_rows(path);
  std::vector<CsvRow> rows = read_rows(path);
  if (is_whole_table(rows, index)) return rows;
  for (const auto& [number, text] : read_lines(path)) {
    auto found = id_starting(text, index);
    if (const size_t gap = text.find(' '); !found && gap < text.size() && is_index(text.substr(0, gap)))
      found = id_starting(trimmed(std::string_view(text).substr(gap)), index);
    if (!found) continue;
    const auto [id, rest] = *found;
    const auto row = std::ranges::lower_bound(rows, number, {}, &CsvRow::line);
    if (row == rows.end() || row->line != number) continue;
    if (row->cells[0] != id || stripped(rest, " ").find_first_of("\t,;|") != 0)
      row->cells = {std::string(id), std::string(stripped(rest, " \t,;|:=-\"'}"))};
  }
  return rows;
}

/// The rows that name a class, with the class's position, by the column in which its id stands.
using NamingRows = std::vector<std::pair<const CsvRow*, int64_t>>;

/// The column that has the most classes.
std::pair<size_t, NamingRows> id_column(const std::vector<CsvRow>& rows, const ClassIndex& index) {
  std::map<size_t, NamingRows> naming;
  std::map<size_t, std::set<int64_t>> classes{{0, {}}};
  for (const CsvRow& row : rows) {
    for (size_t column = 0; column < row.cells.size(); ++column) {
      if (const int64_t label = index.find(row.cells[column]); label >= 0) {
        naming[column].emplace_back(&row, label);
        classes[column].insert(label);
      }
    }
  }
  const size_t best =
      std::ranges::max_element(classes, {}, [](const auto& one) { return one.second.size(); })->first;
  for (const auto& [column, own] : naming) {
    if (classes[column].size() == classes[best].size() && own != naming[best] &&
        is_index(own[0].first->cells[column]))
      throw InputError("columns {} and {} could both be the ids; remove one", best + 1, column + 1);
  }
  return {best, naming[best]};
}

bool is_name_heading(const std::string& heading) {
  static const std::set<std::string> headings{"name", "class_name", "names", "words", "synonyms"};
  return headings.contains(heading);
}

/// The last row near the top, and above the first class, that has a heading for the ids or for names, or
/// that is the only row to name no class.
std::vector<std::string> headings_above(const NamingRows& naming, const std::vector<CsvRow>& rows,
                                        size_t ids) {
  const CsvRow* first = naming[0].first;
  std::vector<std::string> found;
  for (const CsvRow& row :
       std::span(rows).first(std::min<size_t>(first - rows.data(), most_title_rows + 1))) {
    std::vector<std::string> cells;
    std::ranges::transform(row.cells, std::back_inserter(cells), plain_heading);
    if (cells.size() > std::max<size_t>(ids, 1) &&
        (naming.size() + 1 == rows.size() || cells[ids].ends_with("id") ||
         std::ranges::count(class_headings, cells[ids]) > 0 ||
         std::ranges::any_of(
             cells, [](const auto& cell) { return is_name_heading(cell) || cell.ends_with("name"); })))
      found = cells;
  }
  return found;
}

/// The columns headed as names, or else all but the ids and the indexes.
std::vector<size_t> name_columns(const NamingRows& naming, size_t ids,
                                 const std::vector<std::string>& headings) {
  std::set<size_t> worded;
  for (const auto& [row, label] : naming) {
    // Under just two headings, a name's commas need no quotes.
    if (headings.size() > 2 && row->cells.size() > headings.size())
      throw InputError("line {} has more cells than headings; put quotes around a cell with a comma",
                       row->line);
    for (size_t column = 0; column < row->cells.size(); ++column) {
      if (column != ids && !row->cells[column].empty() && !is_index(row->cells[column]))
        worded.insert(column);
    }
  }
  std::vector<size_t> columns(worded.begin(), worded.end());
  if (headings.size() <= 2 || columns.size() <= 1) return columns;
  const bool has_plain = std::ranges::any_of(columns, [&](size_t i) { return is_name_heading(headings[i]); });
  std::erase_if(columns, [&](size_t i) {
    return has_plain ? !is_name_heading(headings[i]) : !headings[i].ends_with("name");
  });
  if (!has_plain && columns.size() != 1)
    throw InputError("several of its columns ({}) could be the names; head one 'name'", first_few(headings));
  return columns;
}

/// A name for each class, with commas between its synonyms. Empty for a class that the rows leave out.
std::vector<TextLine> names_in(const std::vector<CsvRow>& rows, const ClassIndex& index) {
  std::vector<TextLine> names(index.size());
  const auto [ids, naming] = id_column(rows, index);
  if (naming.empty()) return names;
  const std::vector<size_t> columns = name_columns(naming, ids, headings_above(naming, rows, ids));
  for (const auto& [row, label] : naming) {
    std::string name;
    for (const size_t column : columns) {
      if (column < row->cells.size() && !row->cells[column].empty())
        name += (name.empty() ? "" : ", ") + row->cells[column];
    }
    const TextLine earlier = std::exchange(names[label], {row->line, name});
    if (!earlier.text.empty() && earlier.text != name) {
      throw InputError(
          "lines {} and {} both name '{}'; give each class one line, with commas between its synonyms",
          earlier.number, row->line, row->cells[ids]);
    }
  }
  return names;
}

}  // namespace

void rename_classes(std::vector<PackClass>& classes, const fs::path& path) {
  const ClassIndex index(ids_of(classes));
  const std::vector<CsvRow> rows = rows_of_names(UnpackedPath(path).path(), index);
  const auto names = reading(path, [&] { return names_in(rows, index); });
  std::vector<std::string> unnamed;
  for (size_t label = 0; label < classes.size(); ++label) {
    if (!names[label].text.empty())
      classes[label].name = names[label].text;
    else
      unnamed.push_back(classes[label].id);
  }
  if (unnamed.size() == classes.size()) {
    throw InputError("{} names none of the classes; it needs lines such as '{} synonym, synonym'",
                     path.string(), classes[0].id);
  }
  if (unnamed.empty()) return;
  const std::string lack =
      fmt::format("{} has no name for {} classes: {}", path.string(), unnamed.size(), first_few(unnamed));
  // If the file counts from 1 and the folders from 0, this gap is the only sign that every name is wrong.
  if (std::ranges::all_of(classes,
                          [](const auto& entry) { return number_in<uint64_t>(entry.id).has_value(); }) &&
      std::ranges::any_of(classes, [](const auto& entry) { return entry.name == entry.id; }))
    throw InputError("{}; check that it counts as the classes do, and give each a line", lack);
  notify(lack);
}

}  // namespace kshot
