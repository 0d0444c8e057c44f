#pragma once

#include <vector>

#include "kshot/core/files.hpp"
#include "kshot/formats/csv.hpp"
#include "kshot/store/pack.hpp"

namespace kshot {

/// Names the classes from a table, JSON, or lines of "id synonym, synonym". Says which ones it leaves out.
void rename_classes(std::vector<PackClass>& classes, const fs::path& path);

/// A JSON object or array as a table, with a row for each entry. Entries that are objects give it headings.
std::vector<CsvRow> read_json_rows(const fs::path& path);

}  // namespace kshot
