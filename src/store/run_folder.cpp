#include "kshot/store/run_folder.hpp"

#include <cstring>

#include "kshot/core/error.hpp"
#include "kshot/core/files.hpp"
#include "kshot/core/hash.hpp"
#include "kshot/formats/safetensors.hpp"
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

fs::path counts_beside(fs::path evaluation) { return evaluation.replace_extension(".counts.safetensors"); }

}  // namespace

std::optional<Result> RunFolder::result() const { return result_in(result_file()); }

void RunFolder::write_result(const Result& result) const {
  write_json_file(result_file(), result_format, result);
}

std::optional<Result> RunFolder::evaluation(const std::string& identity) const {
  return result_in(evaluation_file(identity));
}

EpisodeCounts RunFolder::episode_counts(const std::string& identity) const {
  const fs::path path = counts_beside(evaluation_file(identity));
  const MappedFile file(path);
  const auto tensors = decode_safetensors(file.bytes(), path).tensors;
  EpisodeCounts counts;
  while (counts.size() < tensors.size()) {
    const auto found = tensors.find(std::to_string(counts.size()));
    if (found == tensors.end() || found->second.type != "I32")
      throw InputError("{} is damaged", path.string());
    const std::string_view bytes = found->second.bytes;
    auto& values = counts.emplace_back(bytes.size() / sizeof(int32_t));
    std::memcpy(values.data(), bytes.data(), values.size() * sizeof(int32_t));
  }
  return counts;
}

void RunFolder::write_evaluation(const Result& result, const EpisodeCounts& counts) const {
  Safetensors contents{.metadata = {{"format", std::to_string(result_format)}}};
  for (size_t index = 0; index < counts.size(); ++index) {
    contents.tensors[std::to_string(index)] = {
        "I32", {std::ssize(counts[index])}, bytes_of(std::span(counts[index]))};
  }
  const fs::path file = evaluation_file(result.evaluation_identity);
  fs::create_directories(evaluations());
  write_file(counts_beside(file), encode_safetensors(contents));
  write_json_file(file, result_format, result);
}

}  // namespace kshot
