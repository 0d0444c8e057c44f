#include <set>

#include <fmt/ranges.h>

#include "report/chart.hpp"
#include "report/text_table.hpp"

namespace kshot {

std::vector<IntervalChart> difference_charts(const Report& report) {
  constexpr size_t most_intervals = 40;
  const bool has_several_references = report.references().size() > 1;
  std::vector<IntervalChart> charts;
  for (const bool of_winners : {true, false}) {
    IntervalChart chart{
        .title = of_winners ? "Each variant at its winner" : "At the same settings",
        .x_label = fmt::format("accuracy minus that of {} (points)", fmt::join(report.references(), " or "))};
    std::set<std::string_view> units;
    for (const Difference& each : report.differences) {
      if (each.of_winners != of_winners) continue;
      std::string label = fmt::format("{}, {}-shot", name_of_row(*each.row), each.row->shape().shots);
      if (has_several_references) label += ", against " + each.reference->variant;
      chart.intervals.emplace_back(std::move(label), each.points);
      units.insert(each.over_seeds ? "seeds" : "episodes");
    }
    chart.note = fmt::format("Bars are 95% intervals, paired over {}.", fmt::join(units, " or "));
    if (chart.intervals.size() > most_intervals) {
      chart.note += fmt::format(" The first {} of {}.", most_intervals, chart.intervals.size());
      chart.intervals.resize(most_intervals);
    }
    if (!chart.intervals.empty()) charts.push_back(std::move(chart));
  }
  return charts;
}

}  // namespace kshot
