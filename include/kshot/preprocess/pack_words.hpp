#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kshot/store/pack.hpp"

namespace kshot {

struct ClassVectors {
  FloatTable table;
  /// For each class, how its vector was made if not from the whole of its first name; otherwise empty.
  std::vector<std::string> fallbacks;
};

/// The COOPERATE paper's vector for each class, from its id and name. Throws an InputError if over a fifth of
/// them have no known word.
ClassVectors class_vectors(const std::vector<PackClass>& classes, const std::filesystem::path& glove);

struct PackWordsOptions {
  std::filesystem::path pack;
  std::filesystem::path glove;
  /// If given, it renames the pack's classes.
  std::filesystem::path names;
  bool replace = false;
};

void pack_words(const PackWordsOptions& options);

}  // namespace kshot
