#include "store/metrics_log.hpp"

#include <sstream>

#include <fmt/format.h>

#include "core/files.hpp"
#include "core/hash.hpp"
#include "core/progress.hpp"

namespace kshot {
namespace {

/// The whole lines among the file's first bytes, if they pass the checksum.
std::optional<std::string> intact_lines(const fs::path& path, size_t bytes, const std::string& checksum) {
  std::string text = fs::exists(path) ? read_file(path).substr(0, bytes) : "";
  text.resize(text.rfind('\n') + 1);
  if (!checksum.empty() && digest(text) != checksum) return std::nullopt;
  return text;
}

std::string lines_up_to(const fs::path& path, const MetricsMark& mark) {
  if (auto text = intact_lines(path, mark.bytes, mark.checksum)) return std::move(*text);
  const fs::path aside = path.string() + ".damaged";
  std::error_code missing;
  fs::rename(path, aside, missing);
  notify(fmt::format("{} is {}, so the learning curves start again here; no result depends on them",
                     path.string(),
                     missing ? "missing" : "damaged, and is kept as " + aside.filename().string()));
  return "";
}

std::vector<nlohmann::json> parse_metrics(const std::string& text) {
  std::vector<nlohmann::json> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    auto json = nlohmann::json::parse(line, nullptr, false);
    if (json.contains("step") && json["step"].is_number()) lines.push_back(std::move(json));
  }
  return lines;
}

/// "train/loss", "train/accuracy", "validation/accuracy", "validation/5-shot" and so on.
std::map<std::string, double> scalars_in(const nlohmann::json& line) {
  std::map<std::string, double> scalars;
  const std::string group = line.contains("validation") ? "validation/" : "train/";
  for (const auto& [name, value] : line.items()) {
    if (name == "step" || name == "seconds" || !value.is_number()) continue;
    scalars[group + (name == "train_accuracy" ? "accuracy" : name)] = value;
  }
  for (const Score& score : line.value("validation", std::vector<Score>{})) {
    scalars[fmt::format("{}{}-shot", group, score.shots)] = score.accuracy;
  }
  return scalars;
}

}  // namespace

MetricsLog::MetricsLog(const RunFolder& folder, const MetricsMark& mark, double seconds)
    : path_(folder.metrics()),
      text_(lines_up_to(path_, mark)),
      events_(folder.path()),
      start_time_(wall_time() - seconds) {
  write_file(path_, text_);
  for (const auto& line : parse_metrics(text_)) add_event(line);
}

void MetricsLog::add(const nlohmann::json& line) {
  const std::string text = line.dump() + '\n';
  append_to_file(path_, text);
  text_ += text;
  add_event(line);
}

MetricsMark MetricsLog::mark() const {
  flush_to_disk(path_);
  return {std::ssize(text_), digest(text_)};
}

void MetricsLog::add_event(const nlohmann::json& line) {
  latest_seconds_ = line.value("seconds", latest_seconds_);
  events_.add(line.at("step"), start_time_ + latest_seconds_, scalars_in(line));
}

std::optional<std::vector<nlohmann::json>> read_metrics(const RunFolder& folder, const Result& result) {
  const auto text = intact_lines(folder.metrics(), std::string::npos, result.metrics_checksum);
  return text ? std::optional(parse_metrics(*text)) : std::nullopt;
}

}  // namespace kshot
