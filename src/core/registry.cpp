#include "kshot/core/registry.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

#include <fmt/ranges.h>

#include "kshot/core/error.hpp"

namespace kshot {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t substituted = diagonal + (std::tolower(letter) == to[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, substituted}));
    }
  }
  return row.back();
}

/// A key typed without its section, or under the wrong one, is still near.
size_t name_distance(std::string_view typed, std::string_view known) {
  const auto last_word = [](std::string_view name) { return name.substr(name.rfind('.') + 1); };
  return std::min(edit_distance(typed, known), edit_distance(last_word(typed), last_word(known)) + 2);
}

}  // namespace

void throw_unknown_name(std::string_view kind, std::string_view name, const std::vector<std::string>& known) {
  constexpr size_t short_list = 8;
  constexpr size_t longest_name = 200;
  name = name.substr(0, longest_name);
  if (known.empty()) throw InputError("unknown {} '{}'", kind, name);
  if (known.size() <= short_list) {
    throw InputError("unknown {} '{}'; choose from {}", kind, name, fmt::join(known, ", "));
  }
  const auto nearest = std::ranges::min_element(
      known, {}, [&](const std::string& other) { return name_distance(name, other); });
  throw InputError("unknown {} '{}'; did you mean '{}'?", kind, name, *nearest);
}

}  // namespace kshot
