#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace kshot {

struct WordVectors {
  int64_t dimensions = 0;
  std::map<std::string, std::vector<float>, std::less<>> vectors;
};

/// Reads the wanted words from a GloVe, word2vec or fastText text file, which may be compressed. A word's
/// first line counts. "vectors.zip/300d.txt" names one file of several in an archive.
WordVectors read_word_vectors(const std::filesystem::path& path, const std::set<std::string>& wanted);

}  // namespace kshot
