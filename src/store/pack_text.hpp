#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "store/pack.hpp"

namespace kshot {

/// Some images' text, as rows of one table of word vectors.
struct ImageTexts {
  /// All the image's captions, one after another. Empty if it has none.
  std::span<const int32_t> tokens_of(int64_t image) const {
    return std::span(tokens).subspan(starts.at(image), starts.at(image + 1) - starts[image]);
  }

  /// Row 0 is zeros, and no token: it is there to pad with.
  FloatTable vectors;
  /// The word of each row.
  std::vector<std::string> words;
  std::vector<int32_t> tokens;
  /// Where each image's tokens start, and lastly where they all end.
  std::vector<int64_t> starts;
};

void write_texts(const std::filesystem::path& path, const ImageTexts& texts);

/// The pack's "text" part. Images are numbered as in the pack.
ImageTexts read_texts(const Pack& pack);

/// Whether some class has the same text for all its images. Such text is a label, and no query may see it.
bool has_class_level_text(const Pack& pack);

}  // namespace kshot
