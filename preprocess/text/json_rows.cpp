#include "formats/json.hpp"
#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "preprocess/text/class_names.hpp"

namespace kshot {
namespace {

/// A list is one cell of synonyms.
std::string json_cell(const nlohmann::json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number()) return value.dump();
  std::vector<std::string> items;
  if (value.is_array()) std::ranges::transform(value, std::back_inserter(items), json_cell);
  return fmt::format("{}", fmt::join(items, ", "));
}

}  // namespace

std::vector<CsvRow> read_json_rows(const fs::path& path) {
  const std::string text = read_text(path);
  const nlohmann::json whole = reading(path, [&] { return parse_json(text); });
  std::vector<std::string> headings{"id"};
  std::vector<CsvRow> rows(1);
  for (const auto& [key, value] : whole.items()) {
    CsvRow row{std::ssize(rows), {whole.is_object() ? key : ""}};
    if (value.is_object()) {
      if (rows.size() == 1) {
        if (value.size() > 100) throw InputError("{} must have its classes at the top level", path.string());
        for (const auto& field : value.items()) headings.push_back(field.key());
        rows[0].cells = headings;
      }
      for (size_t i = 1; i < headings.size(); ++i)
        row.cells.push_back(json_cell(value.value(headings[i], nlohmann::json())));
    } else {
      // Going through a single value gives that value.
      for (const auto& item : value) row.cells.push_back(json_cell(item));
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace kshot
