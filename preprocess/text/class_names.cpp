#include "class_names.hpp"

#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include <boost/algorithm/string/replace.hpp>

#include "kshot/core/progress.hpp"
#include "kshot/formats/csv.hpp"
#include "kshot/formats/problems.hpp"
#include "kshot/formats/text.hpp"
#include "kshot/formats/unicode.hpp"

namespace kshot {
namespace {

constexpr std::string_view name_gaps = " \t,;\"";

/// The synonyms after an id, however a spreadsheet divided and quoted them.
std::string joined_synonyms(std::string_view text) {
  std::vector<std::string_view> synonyms;
  for (const auto piece : pieces_of(text, "\t,;\"")) {
    if (!trimmed(piece).empty()) synonyms.push_back(trimmed(piece));
  }
  return fmt::format("{}", fmt::join(synonyms, ", "));
}

/// Ids may have spaces in them, so the longest one that starts the line counts, unless a tab or a quote ends
/// it.
std::optional<std::string_view> id_starting(std::string_view line,
                                            const std::map<std::string, TextLine>& by_id) {
  if (const size_t end = line.find_first_of("\t\""); end < line.size()) {
    const std::string_view cell = line.substr(0, end);
    const std::string_view id = cell.substr(0, cell.find_last_not_of(name_gaps) + 1);
    return by_id.contains(folded(id)) ? std::optional(id) : std::nullopt;
  }
  constexpr size_t longest_id = 1000;
  for (size_t end = line.find_last_of(name_gaps, longest_id); end > 0 && end < line.size();
       end = line.find_last_of(name_gaps, end - 1)) {
    if (by_id.contains(folded(line.substr(0, end)))) return line.substr(0, end);
  }
  return std::nullopt;
}

/// The headings, from left to right, that may stand over ids, and those over names.
struct NameHeadings {
  NameHeadings(const TextLine& line, const std::map<std::string, TextLine>& by_id) {
    static const std::set<std::string> of_ids{"wnid", "class_id", "id", "folder", "class", "label"};
    static const std::set<std::string> of_names{"name", "class_name", "names", "words", "synonyms"};
    const std::vector<std::string> cells = cells_of(line.text);
    for (const auto& cell : cells) {
      const std::string heading = plain_heading(cell);
      if (of_ids.contains(heading) && !by_id.contains(heading)) ids.push_back(heading);
      if (of_names.contains(heading)) names.push_back(heading);
    }
    // Under just an id and a name, in that order, a name's commas need no quotes.
    divide_the_lines =
        !ids.empty() && !names.empty() && (cells.size() > 2 || plain_heading(cells[0]) != ids[0]);
  }

  std::vector<ColumnNames> columns(std::string_view id) const {
    std::vector<ColumnNames> wanted{{id}};
    for (const std::string_view name : names) wanted.push_back({name});
    return wanted;
  }

  std::vector<std::string> ids;
  std::vector<std::string> names;
  bool divide_the_lines = false;
};

/// Each row as its id and its names. The ids are the first of the columns in which the most classes stand.
std::vector<TextLine> lines_under(const NameHeadings& headings, const fs::path& path,
                                  const std::map<std::string, TextLine>& by_id) {
  const auto rows_by = [&](const std::string& id, const std::function<void(std::string_view)>& tell) {
    return read_columns(path, headings.columns(id), tell).value_or(std::vector<CsvRow>());
  };
  const auto classes_under = [&](const std::string& id) {
    return std::ranges::count_if(rows_by(id, {}),
                                 [&](const CsvRow& row) { return by_id.contains(folded(row.cells[0])); });
  };
  std::vector<TextLine> lines;
  for (const auto& row : rows_by(*std::ranges::max_element(headings.ids, {}, classes_under), notify))
    lines.push_back({row.line, fmt::format("{}", fmt::join(row.cells, "\t"))});
  return lines;
}

std::vector<TextLine> lines_of_names(const fs::path& path, const std::map<std::string, TextLine>& by_id) {
  std::vector<TextLine> lines = read_lines(path);
  for (const TextLine& line : lines | std::views::take(most_title_rows + 1)) {
    if (const NameHeadings headings(line, by_id); headings.divide_the_lines)
      return lines_under(headings, path, by_id);
  }
  return lines;
}

/// "nan" and "infinity" are words.
bool is_number(std::string_view text) {
  const auto number = number_in<double>(text);
  return number && std::isfinite(*number);
}

/// What follows a number and the `gaps` after it. Empty unless the name has that form.
std::string_view after_number(std::string_view name, std::string_view gaps) {
  const size_t digits = name.find_first_not_of("0123456789");
  const size_t rest = name.find_first_not_of(gaps, digits);
  return digits > 0 && rest > digits && rest < name.size() ? name.substr(rest) : "";
}

/// By the folded id. A class that the file leaves out has an empty name.
std::map<std::string, TextLine> read_names(const std::vector<PackClass>& classes, const fs::path& path) {
  std::map<std::string, TextLine> names;
  for (const auto& entry : classes) names[folded(entry.id)] = {};
  std::vector<std::string> problems;
  for (const auto& line : lines_of_names(path, names)) {
    const std::string_view text = std::string_view(line.text).substr(line.text.starts_with('"') ? 1 : 0);
    const auto id = id_starting(text, names);
    if (!id) continue;
    const TextLine named{line.number, joined_synonyms(text.substr(id->size()))};
    const TextLine earlier = std::exchange(names[folded(*id)], named);
    if (!earlier.text.empty() && earlier.text != named.text)
      problems.push_back(fmt::format("lines {} and {} both name '{}'", earlier.number, line.number, *id));
  }
  refuse_problems(fmt::format("{} is ambiguous", path.string()), problems,
                  "give each class one line, with commas between its synonyms");
  return names;
}

}  // namespace

void rename_classes(std::vector<PackClass>& classes, const fs::path& path) {
  const auto names = read_names(classes, path);
  std::vector<std::string> unnamed;
  for (auto& entry : classes) {
    const std::string& name = names.at(folded(entry.id)).text;
    if (name.empty()) {
      unnamed.push_back(entry.id);
    } else {
      entry.name = name;
    }
  }
  if (unnamed.size() == classes.size()) {
    throw InputError("{} names none of the classes; it needs lines such as '{} synonym, synonym'",
                     path.string(), classes[0].id);
  }
  if (!unnamed.empty())
    notify(
        fmt::format("{} has no name for {} classes: {}", path.string(), unnamed.size(), first_few(unnamed)));
}

std::vector<PackClass> without_numbering(const std::vector<PackClass>& classes) {
  std::vector<PackClass> plain = classes;
  std::set<std::string> names;
  for (PackClass& entry : plain) {
    entry.name = std::string(after_number(entry.name, "._- "));
    if (entry.name.find_first_not_of("0123456789") == std::string::npos || !names.insert(entry.name).second)
      return classes;
  }
  return plain;
}

std::vector<std::vector<std::string>> synonyms_of(std::string_view name) {
  if (const std::string_view rest = after_number(name, "._"); !rest.empty()) name = rest;
  std::vector<std::vector<std::string>> synonyms;
  const std::string spaced = boost::replace_all_copy(composed(name), "\u00a0", " ");
  for (const auto synonym : pieces_of(spaced, ",")) {
    auto words = pieces_of(synonym, " _");
    std::erase(words, "-");
    // A number alone is a count or a label from another column.
    if (!words.empty() && !is_number(trimmed(synonym))) synonyms.emplace_back(words.begin(), words.end());
  }
  return synonyms;
}

}  // namespace kshot
