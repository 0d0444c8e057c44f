#include "preprocess/text/tokens.hpp"

#include <cctype>
#include <unordered_map>

#include "formats/text.hpp"
#include "formats/unicode.hpp"

namespace kshot {
namespace {

/// How many bytes the text starts with that belong to no word.
size_t gap_at(std::string_view text) {
  const auto byte = static_cast<unsigned char>(text[0]);
  if (byte >= 0x80) return punctuation_length(text);
  return byte == '-' || std::isalnum(byte) != 0 ? 0 : 1;
}

class Tokenizer {
 public:
  explicit Tokenizer(const WordVectors& file) : file_(file) {
    result_.texts = {{1, file.dimensions, std::vector<float>(file.dimensions)}, {""}, {}, {0}};
  }

  void add_image(const std::vector<std::string_view>& captions) {
    for (const auto caption : captions) {
      for (const auto& word : words_in(caption)) {
        if (add_word(word)) continue;
        for (const auto part : pieces_of(word, "-")) {
          if (!add_word(part)) ++result_.unknown[std::string(part)];
        }
      }
    }
    result_.texts.starts.push_back(std::ssize(result_.texts.tokens));
  }

  TokenizedCaptions finish() { return std::move(result_); }

 private:
  bool add_word(std::string_view word) {
    const auto found = file_.vectors.find(word);
    if (found == file_.vectors.end()) return false;
    ImageTexts& texts = result_.texts;
    const auto [row, is_new] = rows_.emplace(found->first, texts.vectors.rows);
    if (is_new) {
      texts.words.push_back(found->first);
      texts.vectors.values.insert(texts.vectors.values.end(), found->second.begin(), found->second.end());
      ++texts.vectors.rows;
    }
    texts.tokens.push_back(row->second);
    return true;
  }

  const WordVectors& file_;
  std::unordered_map<std::string_view, int32_t> rows_;
  TokenizedCaptions result_;
};

}  // namespace

std::vector<std::string_view> words_as_written(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    size_t end = 0;
    while (end < text.size() && gap_at(text.substr(end)) == 0) ++end;
    const std::string_view piece = text.substr(0, end);
    if (const size_t first = piece.find_first_not_of('-'); first < end)
      words.push_back(piece.substr(first, piece.find_last_not_of('-') + 1 - first));
    text.remove_prefix(end < text.size() ? end + gap_at(text.substr(end)) : end);
  }
  return words;
}

std::vector<std::string> words_in(std::string_view text) {
  std::vector<std::string> words;
  for (const auto word : words_as_written(text)) words.push_back(folded(word));
  return words;
}

std::set<std::string> vocabulary_of(const CaptionsByImage& captions) {
  std::set<std::string> vocabulary;
  for (const auto caption : captions | std::views::join) {
    for (const auto& word : words_in(caption)) {
      if (!vocabulary.insert(word).second) continue;
      for (const auto part : pieces_of(word, "-")) vocabulary.emplace(part);
    }
  }
  return vocabulary;
}

TokenizedCaptions tokenize(const CaptionsByImage& captions, const WordVectors& file) {
  Tokenizer tokenizer(file);
  for (const auto& own : captions) tokenizer.add_image(own);
  return tokenizer.finish();
}

}  // namespace kshot
