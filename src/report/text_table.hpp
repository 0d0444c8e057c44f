#pragma once

#include <string>
#include <vector>

#include "report/report.hpp"

namespace kshot {

/// A table in plain text, which each format for people escapes and lays out in its own way.
struct TextTable {
  enum class Kind { name, number, prose };
  struct Column {
    std::string heading;
    Kind kind = Kind::name;
    std::vector<std::string> cells;
  };

  std::string title;
  std::vector<Column> columns;
  /// For each line.
  std::vector<bool> emphasised;
  std::vector<std::string> notes;

  size_t lines() const { return emphasised.size(); }
};

/// Accuracies, differences and missing runs, as far as there are any.
std::vector<TextTable> text_tables(const Report& report);

/// As in "no-words, head.alpha=2", without the keys in `omitted`.
std::string name_of_row(const Row& row, const std::vector<std::string>& omitted = {});

}  // namespace kshot
