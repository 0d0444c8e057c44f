#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kshot {

/// Unicode's form NFC. macOS names files with "e" and a combining accent, where keyboards give one letter.
/// Bytes that are not UTF-8 stay as they are.
std::string composed(std::string_view text);

/// What names are compared by: composed, and in lower case.
std::string folded(std::string_view text);

/// "SeaLake" gives "Sea" and "Lake", and "DVDPlayer" gives "DVD" and "Player".
std::vector<std::string_view> divided_at_capitals(std::string_view word);

/// The bytes of the white space or punctuation that the text starts with, or 0.
size_t punctuation_length(std::string_view text);

}  // namespace kshot
