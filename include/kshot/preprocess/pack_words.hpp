#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "kshot/store/pack.hpp"

namespace kshot {

struct PackWordsOptions {
  std::filesystem::path pack;
  std::filesystem::path glove;
  /// If given, it renames the pack's classes.
  std::filesystem::path names;
  bool replace = false;
};

void pack_words(const PackWordsOptions& options);

/// A row for each of these class names, made as those of the part that `details` describes were. A class of
/// that pack gets the words that it had there. Says which needed a fallback, and throws an InputError if
/// `glove` has other vectors than that part was made from.
FloatTable prepare_class_vectors(const std::vector<std::string>& names, const std::filesystem::path& glove,
                                 const nlohmann::json& details);

}  // namespace kshot
