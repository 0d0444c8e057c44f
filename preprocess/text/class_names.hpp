#pragma once

#include <vector>

#include "core/files.hpp"
#include "formats/csv.hpp"
#include "store/pack.hpp"

namespace kshot {

/// Names the classes from a table, JSON, or lines of "id synonym, synonym". Says which ones it leaves out.
void rename_classes(std::vector<PackClass>& classes, const fs::path& path);

/// A JSON object or array as a table, with a row for each entry. Entries that are objects give it headings.
std::vector<CsvRow> read_json_rows(const fs::path& path);

}  // namespace kshot
