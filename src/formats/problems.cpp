#include "formats/problems.hpp"

#include <algorithm>
#include <span>

#include <fmt/ranges.h>

namespace kshot {
namespace {

std::string joined_up_to(std::span<const std::string> items, size_t most, std::string_view separator) {
  const std::string rest = items.size() > most ? fmt::format(" and {} more", items.size() - most) : "";
  return fmt::format("{}{}", fmt::join(items.first(std::min(most, items.size())), separator), rest);
}

}  // namespace

std::string first_few(const std::vector<std::string>& items, size_t most) {
  return joined_up_to(items, most, ", ");
}

void refuse_problems(std::string_view heading, const std::vector<std::string>& problems,
                     std::string_view remedy) {
  constexpr size_t most_lines = 100;
  if (!problems.empty())
    throw InputError("{}:\n  {}\n{}", heading, joined_up_to(problems, most_lines, "\n  "), remedy);
}

}  // namespace kshot
