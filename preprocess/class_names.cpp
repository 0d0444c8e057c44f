#include "class_names.hpp"

#include <map>
#include <ranges>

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

/// Where headings say which columns count, each row as its id and its name. Otherwise the lines as they are.
std::vector<TextLine> lines_of_names(const fs::path& path, const std::map<std::string, TextLine>& by_id) {
  ColumnNames ids{"wnid", "class_id", "id", "folder", "class", "label"};
  std::erase_if(ids, [&](auto word) { return by_id.contains(std::string(word)); });
  const ColumnNames names{"name", "class_name", "names", "words", "synonyms"};
  // Under just these two, in this order, a name's commas need no quotes.
  const auto needs_headings = [&](const TextLine& line) {
    std::vector<std::string> cells = cells_of(line.text);
    for (auto& cell : cells) cell = plain_heading(cell);
    const auto id = std::ranges::find_first_of(cells, ids);
    return id != cells.end() && std::ranges::find_first_of(cells, names) != cells.end() &&
           (cells.size() > 2 || id != cells.begin());
  };
  std::vector<TextLine> lines = read_lines(path);
  if (std::ranges::none_of(lines | std::views::take(most_title_rows + 1), needs_headings)) return lines;
  lines.clear();
  for (const auto& row : read_columns(path, {ids, names}, notify).value_or(std::vector<CsvRow>()))
    lines.push_back({row.line, row.cells[0] + '\t' + row.cells[1]});
  return lines;
}

bool has_letter(std::string_view word) {
  return std::ranges::any_of(word,
                             [](unsigned char byte) { return byte >= 0x80 || std::isalpha(byte) != 0; });
}

/// As in "001.Albatross" or "03 - fox".
std::string_view without_leading_number(std::string_view name) {
  const size_t digits = name.find_first_not_of("0123456789");
  const size_t rest = name.find_first_not_of("._- ", digits);
  return digits > 0 && rest > digits && rest < name.size() ? name.substr(rest) : name;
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

std::vector<std::vector<std::string>> synonyms_of(std::string_view name) {
  std::vector<std::vector<std::string>> synonyms;
  const std::string spaced = boost::replace_all_copy(composed(without_leading_number(name)), "\u00a0", " ");
  for (const auto synonym : pieces_of(spaced, ",")) {
    auto words = pieces_of(synonym, " _");
    std::erase(words, "-");
    // A number alone is a count or a label from another column.
    if (has_letter(synonym)) synonyms.emplace_back(words.begin(), words.end());
  }
  return synonyms;
}

}  // namespace kshot
