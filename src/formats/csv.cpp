#include "formats/csv.hpp"

#include <algorithm>
#include <ranges>

#include "formats/problems.hpp"
#include "formats/text.hpp"

namespace kshot {
namespace {

/// RFC 4180, except that a quote that doesn't enclose a whole cell is an ordinary character.
class CsvParser {
 public:
  CsvParser(std::string_view text, char separator) : rest_(text), stops_{separator, '\n'} {}

  bool done() const { return rest_.empty(); }

  /// Without its empty cells at the end.
  CsvRow row() {
    CsvRow row{line_, {}};
    for (bool more = true; more;) {
      row.cells.emplace_back(trimmed(cell()));
      more = rest_.starts_with(stops_[0]);
      advance(1);
    }
    row.width = row.cells.size();
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    return row;
  }

 private:
  std::string_view advance(size_t count) {
    const std::string_view passed = rest_.substr(0, count);
    line_ += std::ranges::count(passed, '\n');
    rest_.remove_prefix(passed.size());
    return passed;
  }

  std::string cell() {
    advance(rest_.find_first_not_of(' '));
    std::string content;
    for (size_t quote = 0; quote < rest_.size() && rest_[quote] == '"';) {
      const size_t closing = rest_.find('"', quote + 1);
      if (closing == std::string_view::npos) break;
      content += rest_.substr(quote + 1, closing - quote);
      quote = closing + 1;
      const size_t next = rest_.find_first_not_of(' ', quote);
      if (next == std::string_view::npos || stops_.find(rest_[next]) != std::string::npos) {
        advance(next);
        content.pop_back();
        return content;
      }
    }
    return std::string(advance(rest_.find_first_of(stops_)));
  }

  std::string_view rest_;
  std::string stops_;
  int64_t line_ = 1;
};

std::vector<size_t> column_positions(std::vector<std::string> headings,
                                     const std::vector<ColumnNames>& columns) {
  for (auto& heading : headings) heading = plain_heading(heading);
  std::vector<size_t> positions;
  for (const auto& names : columns) {
    const auto name = std::ranges::find_first_of(names, headings);
    if (name == names.end()) return {};
    positions.push_back(std::ranges::find(headings, *name) - headings.begin());
  }
  return positions;
}

struct CsvTable {
  /// What stands above the header.
  std::vector<CsvRow> titles;
  CsvRow header;
  /// Of the wanted columns.
  std::vector<size_t> positions;
  std::vector<CsvRow> rows;
};

std::optional<CsvTable> find_table(std::string_view text, char separator,
                                   const std::vector<ColumnNames>& columns) {
  CsvParser parser(text, separator);
  CsvTable table;
  while (table.positions.empty()) {
    if (parser.done() || std::ssize(table.titles) > most_title_rows) return std::nullopt;
    table.positions = column_positions(table.titles.emplace_back(parser.row()).cells, columns);
  }
  table.header = table.titles.back();
  table.titles.pop_back();
  while (!parser.done()) {
    CsvRow row = parser.row();
    if (!row.cells.empty() && row.cells != table.header.cells) table.rows.push_back(std::move(row));
  }
  return table;
}

void refuse_repeated_headings(const CsvTable& table, const std::filesystem::path& path) {
  const auto& headings = table.header.cells;
  for (const size_t position : table.positions) {
    if (std::ranges::count(headings, plain_heading(headings[position]), plain_heading) > 1)
      throw InputError("{} has two columns headed '{}'; keep one, with a row for each value", path.string(),
                       headings[position]);
  }
}

/// A stray separator pushes the rest of a cell past the last column, or into one that is not read. If every
/// row is long and the last column is not read, that column holds a list.
void refuse_wide_rows(const CsvTable& table, const std::filesystem::path& path) {
  if (table.rows.empty()) return;
  const size_t usual =
      std::max(table.header.width, std::ranges::min_element(table.rows, {}, &CsvRow::width)->width);
  const size_t last_read = std::ranges::max(table.positions);
  const auto is_long = [&](const CsvRow& row) { return row.cells.size() > table.header.cells.size(); };
  if (last_read + 1 < table.header.cells.size() && std::ranges::all_of(table.rows, is_long)) return;
  std::vector<std::string> problems;
  for (const CsvRow& row : table.rows) {
    if (is_long(row) || (row.width > usual && row.cells.size() > last_read + 1))
      problems.push_back(fmt::format("line {} has {} cells", row.line, row.width));
  }
  refuse_problems(
      fmt::format("{} has {} headings, but", path.string(), table.header.cells.size()), problems,
      "put double quotes around a cell that has the separator in it, or remove a stray separator");
}

void tell_of_doubts(const CsvTable& table, const std::filesystem::path& path,
                    const std::function<void(std::string_view)>& tell) {
  const auto tell_of = [&](std::string_view what, const std::vector<std::string>& items) {
    if (!items.empty()) tell(fmt::format("{}: {}: {}", path.string(), what, first_few(items, 5)));
  };
  const auto lines_where = [](const std::vector<CsvRow>& rows, const auto& applies) {
    std::vector<std::string> lines;
    for (const CsvRow& row : rows | std::views::filter(applies)) lines.push_back(std::to_string(row.line));
    return lines;
  };
  std::vector<std::string> unread;
  for (size_t i = 0; i < table.header.cells.size(); ++i) {
    if (std::ranges::count(table.positions, i) == 0 && !table.header.cells[i].empty())
      unread.push_back(table.header.cells[i]);
  }
  tell_of("these columns are not read", unread);
  tell_of("these lines stand above the headings, and are not read",
          lines_where(table.titles,
                      [&](const CsvRow& row) { return row.cells.size() == table.header.cells.size(); }));
  tell_of("a quoted cell runs on past the end of these lines", lines_where(table.rows, [](const CsvRow& row) {
            return std::ranges::any_of(
                row.cells, [](const std::string& cell) { return cell.find('\n') != std::string::npos; });
          }));
}

}  // namespace

std::string plain_heading(std::string_view cell) {
  std::string heading = lower_case(cell);
  std::ranges::replace(heading, ' ', '_');
  return heading;
}

std::vector<std::string> cells_of(std::string_view line) {
  constexpr std::string_view separators = "\t;,";
  const auto* const used = std::ranges::find_first_of(separators, line);
  return CsvParser(line, used == separators.end() ? ',' : *used).row().cells;
}

std::vector<CsvRow> read_rows(const std::filesystem::path& path) {
  const std::string text = read_text_of_lines(path);
  const std::vector<std::string_view> lines = pieces_of(text, "\n");
  constexpr std::string_view separators = "\t;,|";
  const auto* const used = std::ranges::find_if(separators, [&](char separator) {
    const auto has_it = [&](std::string_view line) { return line.find(separator) < line.size(); };
    return 2 * std::ranges::count_if(lines, has_it) > std::ssize(lines);
  });
  std::vector<CsvRow> rows;
  for (CsvParser parser(text, used == separators.end() ? ' ' : *used); !parser.done();) {
    if (CsvRow row = parser.row(); !row.cells.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

std::optional<std::vector<CsvRow>> read_columns(const std::filesystem::path& path,
                                                const std::vector<ColumnNames>& columns,
                                                const std::function<void(std::string_view)>& tell) {
  const std::string text = read_text_of_lines(path);
  for (const char separator : {',', ';', '\t', '|'}) {
    std::optional<CsvTable> table = find_table(text, separator, columns);
    if (!table) continue;
    refuse_repeated_headings(*table, path);
    refuse_wide_rows(*table, path);
    if (tell) tell_of_doubts(*table, path, tell);
    for (CsvRow& row : table->rows) {
      row.cells.resize(table->header.cells.size());
      std::vector<std::string> wanted;
      for (const size_t position : table->positions) wanted.push_back(row.cells[position]);
      row.cells = std::move(wanted);
    }
    return std::move(table->rows);
  }
  return std::nullopt;
}

}  // namespace kshot
