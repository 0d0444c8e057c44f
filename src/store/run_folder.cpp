#include "store/run_folder.hpp"

#include <cmath>
#include <numeric>

#include "core/files.hpp"
#include "core/hash.hpp"
#include "core/program.hpp"
#include "kshot/core/error.hpp"
#include "store/identity.hpp"
#include "store/stored_format.hpp"

namespace kshot {
namespace {

constexpr StoredFormat settings_format{1, "the run's 'kshot train' command writes it again"};
constexpr StoredFormat result_format{1, "remove it, and run the command that made it again"};
constexpr StoredFormat counts_format{
    1, "remove the .json file of the same name, and run the command that made it again"};

constexpr std::string_view settings_heading = "# The resolved settings of a kshot run (format ";
/// Comes before the heading's checksum, which release 0.1.0 didn't write.
constexpr std::string_view settings_checksum_label = ", checksum ";

std::string settings_heading_end(std::string_view toml) {
  return fmt::format("{}{}).\n", settings_checksum_label, digest(toml));
}

std::optional<Result> result_in(const fs::path& file) {
  if (!fs::exists(file)) return std::nullopt;
  Result result;
  result_format.read_json(file, [&](const nlohmann::json& json) { json.get_to(result); });
  return result;
}

fs::path counts_beside(fs::path evaluation) { return evaluation.replace_extension(".counts.safetensors"); }

/// Counts that are undamaged add up to the stored accuracy.
bool add_up_to(const std::vector<int32_t>& counts, const Score& score) {
  const auto queries = static_cast<double>(score.episodes * score.ways * score.queries);
  return std::ssize(counts) == score.episodes && std::accumulate(counts.begin(), counts.end(), int64_t{0}) ==
                                                     std::llround(score.accuracy / 100 * queries);
}

}  // namespace

void RunFolder::write_settings(std::string_view toml, std::string_view pack_hash) const {
  write_file(settings(),
             fmt::format("{}{}, kshot {}, source {}, pack {}{}{}", settings_heading, settings_format.version,
                         program_version(), source_hash(), pack_hash, settings_heading_end(toml), toml));
}

bool RunFolder::has_own_settings() const {
  return fs::exists(settings()) && read_file(settings()).starts_with(settings_heading);
}

void RunFolder::verify_settings() const {
  if (!has_own_settings())
    settings_format.throw_damaged(settings(), "it is missing, or has lost its heading");
  const std::string text = read_file(settings());
  const std::string heading = text.substr(0, text.find('\n') + 1);
  settings_format.check_version(settings(), text.substr(settings_heading.size()));
  const bool has_checksum = heading.find(settings_checksum_label) != std::string::npos;
  if (!heading.ends_with(has_checksum ? settings_heading_end(text.substr(heading.size())) : ").\n"))
    settings_format.throw_damaged(settings(), "it fails its checksum, or was edited");
}

std::optional<Result> RunFolder::origin() const {
  const fs::path checkpoint = fs::exists(best_checkpoint()) ? best_checkpoint() : last_checkpoint();
  try {
    const MappedFile file(checkpoint);
    return nlohmann::json::parse(decode_safetensors(file.bytes(), checkpoint).metadata["record"])
        .at("origin")
        .get<Result>();
  } catch (const InputError&) {
    return std::nullopt;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

std::string RunFolder::evaluation_name(const std::string& identity) const {
  if (fs::exists(evaluation_file(identity))) return identity;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(evaluations(), absent)) {
    if (entry.path().extension() != ".json") continue;
    try {
      if (current_evaluation_identity(result_in(entry).value()) == identity) return entry.path().stem();
    } catch (const InputError&) {
      // One that can't be read may be any evaluation, and is reported by whatever asks for it by name.
      continue;
    }
  }
  return identity;
}

std::optional<Result> RunFolder::result() const { return result_in(result_file()); }

void RunFolder::write_result(const Result& result) const { result_format.write_json(result_file(), result); }

std::optional<Result> RunFolder::evaluation(const std::string& identity) const {
  return result_in(evaluation_file(evaluation_name(identity)));
}

std::vector<int32_t> RunFolder::episode_counts(const Result& result, size_t score) const {
  const fs::path path = counts_beside(evaluation_file(result.evaluation_identity));
  if (!fs::exists(path)) counts_format.throw_damaged(path, "it is missing");
  const MappedFile file(path);
  const std::string_view bytes =
      counts_format.decode_tensors(file.bytes(), path, "format").tensors[std::to_string(score)].bytes;
  std::vector<int32_t> counts(bytes.size() / sizeof(int32_t));
  bytes.copy(reinterpret_cast<char*>(counts.data()), counts.size() * sizeof(int32_t));
  if (!add_up_to(counts, result.results.at(score)))
    counts_format.throw_damaged(path, "its counts don't add up to the accuracy");
  return counts;
}

void RunFolder::write_evaluation(const Result& result, const EpisodeCounts& counts) const {
  Safetensors contents{.metadata = {{"format", std::to_string(counts_format.version)}}};
  for (size_t index = 0; index < counts.size(); ++index) {
    contents.tensors[std::to_string(index)] = {
        "I32", {std::ssize(counts[index])}, bytes_of(std::span(counts[index]))};
  }
  const fs::path file = evaluation_file(result.evaluation_identity);
  fs::create_directories(evaluations());
  write_file(counts_beside(file), encode_safetensors(contents));
  result_format.write_json(file, result);
}

}  // namespace kshot
