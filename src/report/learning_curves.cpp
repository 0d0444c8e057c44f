#include <algorithm>
#include <fstream>

#include <fmt/format.h>

#include "kshot/core/schema.hpp"
#include "kshot/report/chart.hpp"
#include "kshot/report/text_table.hpp"
#include "kshot/store/run_folder.hpp"

namespace kshot {
namespace {

std::vector<std::string> evaluation_keys() {
  std::vector<std::string> keys;
  for (const auto& [name, key] : Schema::all()) {
    if (key.stage == Stage::eval) keys.push_back(name);
  }
  return keys;
}

/// One row for each set of trained models, winners first and then by validation accuracy.
std::vector<const Row*> trained_models(const Report& report) {
  std::set<std::string> seen;
  std::vector<const Row*> rows;
  for (const Row& row : report.rows) {
    if (seen.insert(row.samples.front().result->run_identity).second) rows.push_back(&row);
  }
  std::ranges::stable_sort(rows, std::greater{},
                           [](const Row* row) { return std::pair(row->selected, row->validation); });
  return rows;
}

/// The mean over seeds of a field of metrics.jsonl, at the steps that every seed has.
Series curve_of(const Row& row, const std::string& field) {
  std::map<double, std::vector<double>> by_step;
  for (const Sample& sample : row.samples) {
    std::ifstream metrics(RunFolder(sample.finding->run).metrics());
    for (std::string line; std::getline(metrics, line);) {
      const auto json = nlohmann::json::parse(line, nullptr, false);
      const auto has = [&](const std::string& key) { return json.contains(key) && json[key].is_number(); };
      if (has("step") && has(field)) by_step[json["step"].get<double>()].push_back(json[field].get<double>());
    }
  }
  Series series{name_of_row(row, evaluation_keys())};
  for (const auto& [step, values] : by_step) {
    if (values.size() == row.samples.size()) series.points[step] = {mean_of(values), 0};
  }
  return series;
}

}  // namespace

std::vector<LineChart> learning_curves(const Report& report) {
  auto rows = trained_models(report);
  const size_t total = rows.size();
  rows.resize(std::min(total, most_series));
  std::string note = std::ranges::any_of(rows, &Row::has_seeds) ? "Means over seeds." : "";
  if (rows.size() < total)
    note += fmt::format(" {} of {} models: the winners, then the best on validation.", rows.size(), total);

  std::vector<LineChart> charts;
  const auto add = [&](const std::string& title, const std::string& field, const std::string& unit) {
    LineChart chart{.title = title, .x_label = "step", .y_label = unit, .note = note};
    for (const Row* row : rows) {
      if (Series series = curve_of(*row, field); !series.points.empty())
        chart.series.push_back(std::move(series));
    }
    if (!chart.series.empty()) charts.push_back(std::move(chart));
  };
  add("Validation accuracy", "accuracy", "accuracy (%)");
  add("Training loss", "loss", "loss");
  return charts;
}

}  // namespace kshot
