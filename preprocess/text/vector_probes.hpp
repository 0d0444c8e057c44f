#pragma once

#include <array>
#include <set>
#include <string>

#include <nlohmann/json_fwd.hpp>

#include "core/files.hpp"
#include "formats/word_vectors.hpp"

namespace kshot {

/// Probed wherever they were read, so that packs of different classes can be compared.
constexpr std::array common_probes{"the", "red", "dog", "house"};

/// What a part records of its word vectors: their size, their file's name, and a few of their checksums.
nlohmann::json describe_vectors(const WordVectors& file, const fs::path& path);

/// Also throws an InputError if the file is not the one that `earlier` describes, unless that is null.
WordVectors read_vectors_like(const nlohmann::json& earlier, const fs::path& path,
                              std::set<std::string> wanted);

}  // namespace kshot
