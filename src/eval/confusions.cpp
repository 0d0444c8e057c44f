#include "eval/confusions.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

namespace kshot {

nlohmann::json class_report(const Pack& pack, const EpisodeSet& set, const ScoredEpisodes& scored) {
  std::map<int64_t, std::map<int64_t, int64_t>> predictions_by_class;
  const auto predictions = scored.predictions.accessor<int64_t, 2>();
  for (int64_t episode = 0; episode < set.ordinary; ++episode) {
    const auto& classes = set.episodes[episode].classes;
    for (int64_t query = 0; query < set.shape.query_size(); ++query) {
      ++predictions_by_class[classes[set.episodes[episode].labels[query]]]
                            [classes[predictions[episode][query]]];
    }
  }

  std::vector<nlohmann::json> rows;
  for (const auto& [label, counts] : predictions_by_class) {
    int64_t queries = 0;
    for (const auto& predicted : counts) queries += predicted.second;
    nlohmann::json row{{"class", pack.classes()[label].id},
                       {"queries", queries},
                       {"accuracy", 0.0},
                       {"confusions", nlohmann::json::object()}};
    for (const auto& [predicted, count] : counts) {
      nlohmann::json& share =
          predicted == label ? row["accuracy"] : row["confusions"][pack.classes()[predicted].id];
      share = 100.0 * static_cast<double>(count) / static_cast<double>(queries);
    }
    rows.push_back(std::move(row));
  }
  std::ranges::stable_sort(rows, {}, [](const nlohmann::json& row) { return row["accuracy"].get<double>(); });
  return rows;
}

std::string describe_classes(const nlohmann::json& report) {
  std::string lines;
  for (const auto& row : report) {
    lines += fmt::format("  {:<32} {:6.2f}% of {} queries", row["class"].get<std::string>(),
                         row["accuracy"].get<double>(), row["queries"].get<int64_t>());
    const auto& confusions = row["confusions"];
    if (const auto worst = std::max_element(confusions.begin(), confusions.end());
        worst != confusions.end()) {
      lines += fmt::format("; {:.2f}% taken for {}", worst->get<double>(), worst.key());
    }
    lines += '\n';
  }
  return lines;
}

}  // namespace kshot
