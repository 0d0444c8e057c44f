#include <algorithm>
#include <set>

#include "report/chart.hpp"

namespace kshot {
namespace {

/// A variant's first line has the variant's colour. The other lines take colours that no variant has, while
/// those last.
void colour_lines(std::vector<Series>& lines, const std::map<std::string, size_t>& colours) {
  std::set<size_t> taken;
  std::vector<Series*> others;
  for (Series& line : lines) {
    line.colour = colours.at(line.variant) % most_series;
    if (!taken.insert(line.colour).second) others.push_back(&line);
  }
  size_t next = colours.size() % most_series;
  for (Series* line : others) {
    while (!taken.insert(next).second) next = (next + 1) % most_series;
    line->colour = next;
  }
}

}  // namespace

std::vector<LineChart> coloured_by_variant(std::vector<LineChart> charts, const Report& report) {
  std::map<std::string, size_t> colours;
  for (const Row& row : report.rows) colours.emplace(row.variant, colours.size());
  for (LineChart& chart : charts) colour_lines(chart.series, colours);
  return charts;
}

}  // namespace kshot
