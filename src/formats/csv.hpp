#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kshot {

struct CsvRow {
  int64_t line = 0;
  std::vector<std::string> cells;
  /// With the empty cells at its end.
  size_t width = 0;
};

constexpr int most_title_rows = 20;

/// The trimmed cells of one line, divided at the first of tab, semicolon and comma that it has.
std::vector<std::string> cells_of(std::string_view line);

/// In lower case, with underscores for spaces.
std::string plain_heading(std::string_view cell);

/// The headings that a column may have, in lower case, the likeliest first.
using ColumnNames = std::vector<std::string_view>;

/// The headings that mean an image's file, its class and its split, in any table.
inline const ColumnNames image_headings{"filename",  "image_name", "file_name", "image", "image_path",
                                        "file_path", "filepath",   "file",      "path",  "image_file",
                                        "img",       "img_path",   "image_id"};
inline const ColumnNames class_headings{"label",    "class_name", "class",  "wnid",
                                        "category", "class_id",   "labels", "classes"};
inline const ColumnNames split_headings{"split", "subset", "set", "partition", "phase"};

/// The rows that are not empty, of a table whose headings are unknown or absent. The separator is the first
/// of tab, semicolon, comma and bar that most lines have, or else the space.
std::vector<CsvRow> read_rows(const std::filesystem::path& path);

/// The cells under the wanted columns, in that order, or nothing if no row near the top has such headings.
/// The separator is the one that the header uses. Empty rows and what stands above the header are passed
/// over. `tell` hears of what may be data and is not read as such.
std::optional<std::vector<CsvRow>> read_columns(const std::filesystem::path& path,
                                                const std::vector<ColumnNames>& columns,
                                                const std::function<void(std::string_view)>& tell = {});

}  // namespace kshot
