#include <algorithm>

#include <fmt/ranges.h>

#include "report/formats.hpp"
#include "report/text_table.hpp"

namespace kshot {
namespace {

/// Characters that need another spelling: TeX's special ones, those that its default fonts lack or join into
/// ligatures, and [ and *, which a preceding line break would read as its options.
const std::vector<std::pair<std::string_view, std::string_view>> latex_spellings{{"\\", "\\textbackslash{}"},
                                                                                 {"{", "\\{"},
                                                                                 {"}", "\\}"},
                                                                                 {"&", "\\&"},
                                                                                 {"%", "\\%"},
                                                                                 {"$", "\\$"},
                                                                                 {"#", "\\#"},
                                                                                 {"_", "\\_"},
                                                                                 {"~", "\\textasciitilde{}"},
                                                                                 {"^", "\\textasciicircum{}"},
                                                                                 {"<", "\\textless{}"},
                                                                                 {">", "\\textgreater{}"},
                                                                                 {"|", "\\textbar{}"},
                                                                                 {"\"", "\\texttt{\\char34}"},
                                                                                 {"`", "\\textasciigrave{}"},
                                                                                 {"--", "-{}-{}"},
                                                                                 {"[", "{[}"},
                                                                                 {"*", "{*}"},
                                                                                 {"±", "$\\pm$"},
                                                                                 {"★", "$\\star$"},
                                                                                 {"☆", "$\\circ$"},
                                                                                 {"†", "\\dag{}"},
                                                                                 {"‡", "\\ddag{}"},
                                                                                 {"§", "\\S{}"},
                                                                                 {"¶", "\\P{}"},
                                                                                 {"≡", "$\\equiv$"},
                                                                                 {"∩", "$\\cap$"},
                                                                                 {"‖", "$\\|$"},
                                                                                 {"α", "$\\alpha$"},
                                                                                 {"β", "$\\beta$"},
                                                                                 {"γ", "$\\gamma$"},
                                                                                 {"η", "$\\eta$"},
                                                                                 {"λ", "$\\lambda$"},
                                                                                 {"τ", "$\\tau$"}};

std::string latex_escaped(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const auto special =
        std::ranges::find_if(latex_spellings, [&](const auto& each) { return text.starts_with(each.first); });
    if (special != latex_spellings.end()) {
      escaped += special->second;
      text.remove_prefix(special->first.size());
    } else {
      escaped += static_cast<unsigned char>(text.front()) < ' ' ? ' ' : text.front();
      text.remove_prefix(1);
    }
  }
  return escaped;
}

std::string latex_cell(const TextTable& table, const TextTable::Column& column, size_t line) {
  std::string cell = latex_escaped(column.cells[line]);
  if (column.kind == TextTable::Kind::number && cell.starts_with('-')) cell.replace(0, 1, "$-$");
  return table.emphasised[line] && column.heading == "accuracy" ? "\\textbf{" + cell + "}" : cell;
}

std::string latex_tabular(const TextTable& table, size_t first, size_t last) {
  std::string layout;
  std::vector<std::string> cells;
  for (const auto& column : table.columns) {
    layout += column.kind == TextTable::Kind::prose    ? "p{0.4\\linewidth}"
              : column.kind == TextTable::Kind::number ? "r"
                                                       : "l";
    cells.push_back(latex_escaped(column.heading));
  }
  std::string text = fmt::format("\\begin{{tabular}}{{@{{}}{}@{{}}}}\n\\toprule\n{} \\\\\n\\midrule\n",
                                 layout, fmt::join(cells, " & "));
  for (size_t line = first; line < last; ++line) {
    std::ranges::transform(table.columns, cells.begin(),
                           [&](const auto& column) { return latex_cell(table, column, line); });
    text += fmt::format("{} \\\\\n", fmt::join(cells, " & "));
  }
  return text + "\\bottomrule\n\\end{tabular}";
}

/// In a paper without graphicx, a wide table is centred over the margins instead.
constexpr std::string_view shrink_to_fit = R"(\providecommand{\resizebox}[3]{\makebox[\linewidth]{#3}}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!})";

/// A float can't break across pages, so a long table becomes several.
std::string latex_floats(const TextTable& table) {
  constexpr size_t most_lines = 40;
  std::string text;
  for (size_t first = 0; first < table.lines(); first += most_lines) {
    const std::string caption = first == 0 ? fmt::format("{}. {}", table.title, fmt::join(table.notes, " "))
                                           : table.title + ", continued.";
    text += fmt::format(
        "\\begin{{table}}[htbp]\n\\centering\\footnotesize\\setlength{{\\tabcolsep}}{{4pt}}\n"
        "\\caption{{{}}}\n\\smallskip\n{}{{{}}}\n\\end{{table}}\n",
        latex_escaped(caption), shrink_to_fit,
        latex_tabular(table, first, std::min(first + most_lines, table.lines())));
  }
  return text;
}

std::string render_latex(const Report& report) {
  std::string text =
      "% Needs \\usepackage{booktabs}. With \\usepackage{graphicx}, wide tables shrink to fit.\n";
  for (const TextTable& table : text_tables(report)) text += latex_floats(table);
  return text;
}

const Registry<ReportFormat> latex_format{"tex", {render_latex}};

}  // namespace
}  // namespace kshot
