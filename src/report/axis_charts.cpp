#include <algorithm>

#include <fmt/ranges.h>

#include "report/chart.hpp"
#include "report/text_table.hpp"

namespace kshot {
namespace {

/// Stands for the shots at evaluation, which are a property of the score and not a setting.
const std::string shots_axis = "shots";

struct Quantity {
  std::string name;
  std::string unit;
  std::optional<Interval> (*of)(const Row&);
};

const Quantity accuracy_quantity{"Accuracy", "accuracy (%)",
                                 [](const Row& row) { return std::optional(row.accuracy); }};
const Quantity lambda_quantity{"λ", "mean λ", [](const Row& row) { return row.lambda; }};

/// Series in the table's order, each with its best validation accuracy, by which a crowded chart is thinned.
class SeriesSet {
 public:
  void add(const std::string& name, double x, const Interval& y, const Row& row) {
    const auto [position, is_new] = positions_.emplace(name, entries_.size());
    if (is_new) entries_.emplace_back(0, Series{name, row.variant});
    auto& [best_validation, series] = entries_[position->second];
    series.points[x] = y;
    best_validation = std::max(best_validation, row.validation.value_or(0));
    units_.insert(row.has_seeds() ? "seeds" : "episodes");
  }

  void fill(LineChart& chart, bool has_episode_intervals) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.points.size() < 2; });
    if (!has_episode_intervals) units_.erase("episodes");
    if (!units_.empty())
      chart.note = fmt::format("Bands are 95% intervals over {}.", fmt::join(units_, " or "));
    if (entries_.size() > most_series) {
      chart.note += fmt::format(" The {} best of {} lines on validation.", most_series, entries_.size());
      std::ranges::stable_sort(entries_, std::greater{}, &std::pair<double, Series>::first);
      entries_.resize(most_series);
    }
    for (auto& entry : entries_) chart.series.push_back(std::move(entry.second));
  }

 private:
  std::map<std::string, size_t> positions_;
  std::vector<std::pair<double, Series>> entries_;
  std::set<std::string_view> units_;
};

bool is_tested_as_trained(const Row& row) { return row.value(train_shots_key) == row.shape().shots; }

/// `linked` are the keys that move with `key`. There is a chart for each shot count, unless the shots move
/// with it.
void chart_along(const Report& report, const std::string& key, const std::vector<std::string>& linked,
                 const Quantity& quantity, std::vector<LineChart>& charts) {
  const bool shots_move = key == shots_axis || (std::ranges::count(linked, train_shots_key) > 0 &&
                                                std::ranges::all_of(report.rows, is_tested_as_trained));
  std::map<int64_t, SeriesSet> by_shots;
  for (const Row& row : report.rows) {
    const auto y = quantity.of(row);
    const nlohmann::json x =
        key == shots_axis ? nlohmann::json(row.shape().shots) : row.labels.value(key, nlohmann::json());
    if (y && x.is_number())
      by_shots[shots_move ? 0 : row.shape().shots].add(name_of_row(row, linked), x.get<double>(), *y, row);
  }
  for (auto& [shots, series] : by_shots) {
    LineChart chart{
        .title = fmt::format("{} against {}", quantity.name, key), .x_label = key, .y_label = quantity.unit};
    if (!shots_move) chart.title += fmt::format(", tested at {} shot{}", shots, shots == 1 ? "" : "s");
    series.fill(chart, &quantity == &accuracy_quantity);
    if (!chart.series.empty()) charts.push_back(std::move(chart));
  }
}

std::vector<std::string> linked_with(const Report& report, const std::string& key) {
  std::vector<std::string> linked{key};
  for (const auto& axis : report.collection->axes) {
    if (std::ranges::count(axis, key) > 0) linked.insert(linked.end(), axis.begin(), axis.end());
  }
  return linked;
}

}  // namespace

std::vector<LineChart> axis_charts(const Report& report) {
  std::vector<LineChart> charts;
  std::set<std::string> drawn;
  for (const auto& key : report.columns) {
    const size_t before = charts.size();
    const auto linked = linked_with(report, key);
    if (!drawn.contains(key)) chart_along(report, key, linked, accuracy_quantity, charts);
    if (charts.size() > before) drawn.insert(linked.begin(), linked.end());
  }
  chart_along(report, shots_axis, {}, accuracy_quantity, charts);
  chart_along(report, train_shots_key, linked_with(report, train_shots_key), lambda_quantity, charts);
  chart_along(report, shots_axis, {}, lambda_quantity, charts);
  return charts;
}

}  // namespace kshot
