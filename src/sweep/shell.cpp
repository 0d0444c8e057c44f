#include "sweep/shell.hpp"

#include <algorithm>

#include <fmt/ranges.h>

namespace kshot {
namespace {

std::string quoted_word(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=:,./@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string text = "'";
  for (const char letter : word) text += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return text + "'";
}

}  // namespace

std::string shell_quoted(const Strings& words) {
  Strings quoted(words.size());
  std::ranges::transform(words, quoted.begin(), quoted_word);
  return fmt::format("{}", fmt::join(quoted, " "));
}

}  // namespace kshot
