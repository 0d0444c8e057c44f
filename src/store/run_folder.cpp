#include "kshot/store/run_folder.hpp"

#include "kshot/core/files.hpp"
#include "kshot/store/json_file.hpp"

namespace kshot {
namespace {

constexpr int result_format = 1;

std::optional<Result> result_in(const fs::path& file) {
  if (!fs::exists(file)) return std::nullopt;
  Result result;
  read_json_file(file, result_format, [&](const nlohmann::json& json) { json.get_to(result); });
  return result;
}

fs::path counts_beside(fs::path evaluation) { return evaluation.replace_extension(".counts.json"); }

}  // namespace

std::optional<Result> RunFolder::result() const { return result_in(result_file()); }

void RunFolder::write_result(const Result& result) const {
  write_json_file(result_file(), result_format, result);
}

std::optional<Result> RunFolder::evaluation(const std::string& identity) const {
  return result_in(evaluation_file(identity));
}

EpisodeCounts RunFolder::episode_counts(const std::string& identity) const {
  EpisodeCounts counts;
  read_json_file(counts_beside(evaluation_file(identity)), result_format,
                 [&](const nlohmann::json& json) { json.at("correct").get_to(counts); });
  return counts;
}

void RunFolder::write_evaluation(const Result& result, const EpisodeCounts& counts) const {
  const fs::path file = evaluation_file(result.evaluation_identity);
  fs::create_directories(evaluations());
  write_json_file(counts_beside(file), result_format, {{"correct", counts}}, -1);
  write_json_file(file, result_format, result);
}

}  // namespace kshot
