#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "store/pack.hpp"

namespace kshot {

/// A number, or a WordNet id such as "n01532829".
bool is_index(std::string_view text);

/// Each class's synonyms, of which there is at least one. An id is one name, whatever commas it has. If all
/// the classes are numbered, as in "003.fox", the numbers are left out.
std::vector<std::vector<std::string>> synonyms_of(const std::vector<PackClass>& classes);

/// The words that stand for a class.
struct NameWords {
  /// As the word vectors spell them.
  std::vector<std::string> known;
  /// The words of the first synonym that have no vector.
  std::vector<std::string> unknown;
};

/// The words of the first synonym that is wholly known, or else the known words of the first that has any.
NameWords words_for(const std::vector<std::string>& synonyms,
                    const std::function<bool(const std::string&)>& is_known);

}  // namespace kshot
