#pragma once

#include <string>

#include <nlohmann/json.hpp>

#include "eval/scoring.hpp"

namespace kshot {

/// [{"class", "queries", "accuracy", "confusions": {class: percent of this class's queries}}], worst class
/// first.
nlohmann::json class_report(const Pack& pack, const EpisodeSet& set, const ScoredEpisodes& scored);

/// A line for each class, with its commonest confusion.
std::string describe_classes(const nlohmann::json& report);

}  // namespace kshot
