#include <algorithm>

#include <fmt/format.h>

#include "report/formats.hpp"
#include "report/text_table.hpp"

namespace kshot {
namespace {

/// An underscore inside a word is no markup, and the table reads better in a terminal without its backslash.
std::string markdown_escaped(std::string_view text) {
  const auto in_word = [&](size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  std::string escaped;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    const bool is_markup = std::string_view("\\`*[]|&~$").find(letter) != std::string_view::npos ||
                           (letter == '<' && !text.substr(at).starts_with("<0")) ||
                           (letter == '_' && (at == 0 || !in_word(at - 1) || !in_word(at + 1)));
    if (is_markup) escaped += '\\';
    escaped += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  }
  return escaped;
}

/// Pads the cells to one width, so that the table lines up in a terminal too.
void append_column(const TextTable::Column& column, std::vector<std::string>& lines) {
  std::vector<std::string> cells{markdown_escaped(column.heading), ""};
  size_t width = 2;
  for (const auto& cell : column.cells) cells.push_back(markdown_escaped(cell));
  for (const auto& cell : cells) {
    width = std::max<size_t>(
        width, std::ranges::count_if(cell, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; }));
  }
  const bool is_number = column.kind == TextTable::Kind::number;
  cells[1] = std::string(width - 1, '-') + (is_number ? ':' : '-');
  for (size_t line = 0; line < lines.size(); ++line) {
    lines[line] += is_number ? fmt::format(" {:>{}} |", cells[line], width)
                             : fmt::format(" {:<{}} |", cells[line], width);
  }
}

std::string render_markdown(const Report& report) {
  std::string text;
  for (const TextTable& table : text_tables(report)) {
    text += fmt::format("{}## {}\n\n", text.empty() ? "" : "\n", markdown_escaped(table.title));
    std::vector<std::string> lines(table.lines() + 2, "|");
    for (const auto& column : table.columns) append_column(column, lines);
    for (const auto& line : lines) text += line + "\n";
    if (!table.notes.empty()) text += "\n";
    for (const auto& note : table.notes) text += fmt::format("- {}\n", markdown_escaped(note));
  }
  return text;
}

const Registry<ReportFormat> markdown_format{"md", {render_markdown}};

}  // namespace
}  // namespace kshot
