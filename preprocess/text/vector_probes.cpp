#include "preprocess/text/vector_probes.hpp"

#include <ranges>

#include <nlohmann/json.hpp>

#include "core/hash.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

std::string vector_checksum(const std::vector<float>& vector) { return digest(bytes_of(std::span(vector))); }

}  // namespace

nlohmann::json describe_vectors(const WordVectors& file, const fs::path& path) {
  constexpr int probes = 4;
  nlohmann::json details{{"dimensions", file.dimensions}, {"source", path.filename().string()}};
  for (const auto& [word, vector] : file.vectors | std::views::take(probes))
    details["probes"][word] = vector_checksum(vector);
  for (const char* word : common_probes) {
    if (file.vectors.contains(word)) details["probes"][word] = vector_checksum(file.vectors.at(word));
  }
  return details;
}

WordVectors read_vectors_like(const nlohmann::json& earlier, const fs::path& path,
                              std::set<std::string> wanted) {
  if (earlier.is_null()) return read_word_vectors(path, wanted);
  const auto probes = earlier.value("probes", std::map<std::string, std::string>());
  for (const auto& probe : probes) wanted.insert(probe.first);
  WordVectors file = read_word_vectors(path, wanted);
  const auto differs = [&](const auto& probe) {
    return file.vectors.contains(probe.first) && vector_checksum(file.vectors[probe.first]) != probe.second;
  };
  if (file.dimensions != earlier.at("dimensions") || std::ranges::any_of(probes, differs)) {
    throw InputError("{} has other word vectors than the model was trained with; those came from {}",
                     path.string(), earlier.value("source", ""));
  }
  return file;
}

}  // namespace kshot
