#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "formats/word_vectors.hpp"
#include "store/pack_text.hpp"

namespace kshot {

/// Each image's captions.
using CaptionsByImage = std::vector<std::vector<std::string_view>>;

/// Without punctuation, except for hyphens within a word.
std::vector<std::string_view> words_as_written(std::string_view text);

/// The same in lower case.
std::vector<std::string> words_in(std::string_view text);

/// Every word that tokenize() may look for.
std::set<std::string> vocabulary_of(const CaptionsByImage& captions);

struct TokenizedCaptions {
  ImageTexts texts;
  /// How often each word without a vector was left out.
  std::map<std::string, int64_t> unknown;
};

/// A word that is unknown as a whole is split at its hyphens.
TokenizedCaptions tokenize(const CaptionsByImage& captions, const WordVectors& file);

}  // namespace kshot
