#include "preprocess/sources/cub_tables.hpp"

#include <cmath>

#include "formats/problems.hpp"
#include "formats/text.hpp"

namespace kshot {
namespace {

constexpr std::string_view cub_gaps = " \t,;\"";

/// Passes over rows of separators alone, and over titles and headings above the first number.
void for_each_cub_row(const fs::path& path, const std::function<void(std::string_view)>& take) {
  std::vector<std::string> problems;
  bool started = false;
  int64_t number = 0;
  const std::string text = read_text(path);
  for (const auto range : std::views::split(text, '\n')) {
    ++number;
    std::string_view line = trimmed({range.begin(), range.end()});
    line = line.substr(0, line.find_last_not_of(cub_gaps) + 1);
    if (line.empty()) continue;
    line.remove_prefix(line.find_first_not_of(cub_gaps));
    started = started || number_in<double>(line.substr(0, line.find_first_of(cub_gaps)));
    try {
      if (started) take(line);
    } catch (const InputError& error) {
      problems.push_back(fmt::format("line {}: {}", number, error.what()));
    }
  }
  if (!started) throw InputError("cannot read {}: no line starts with a number", path.string());
  refuse_problems("cannot read " + path.string(), problems,
                  "correct these lines, or download the file again");
}

}  // namespace

std::map<int64_t, std::string> read_numbered_names(const fs::path& path) {
  std::map<int64_t, std::string> names;
  for_each_cub_row(path, [&](std::string_view line) {
    const size_t gap = line.find_first_of(cub_gaps);
    const auto number = number_in<int64_t>(line.substr(0, gap));
    if (!number || gap == std::string_view::npos) throw InputError("it is not a number and a name");
    if (!names.emplace(*number, line.substr(line.find_first_not_of(cub_gaps, gap))).second)
      throw InputError("the number {} is used twice", *number);
  });
  return names;
}

void read_number_rows(const fs::path& path, size_t least, size_t most,
                      const std::function<void(const std::vector<double>&)>& take) {
  std::vector<double> numbers;
  for_each_cub_row(path, [&](std::string_view line) {
    numbers.clear();
    for (const auto field : pieces_of(line, cub_gaps)) {
      constexpr double largest = 1e9;
      numbers.push_back(number_in<double>(field).value_or(NAN));
      if (!(std::abs(numbers.back()) < largest)) throw InputError("it has '{}' for a number", field);
    }
    if (numbers.size() < least || numbers.size() > most) {
      throw InputError(
          "it has {} numbers, not {}{}", numbers.size(), least,
          numbers.size() > most && line.find(',') < line.size() ? "; write decimals with a point" : "");
    }
    take(numbers);
  });
}

const std::string& numbered_name(const std::map<int64_t, std::string>& names, double number,
                                 std::string_view file) {
  const auto found = names.find(std::lround(number));
  if (found == names.end()) throw InputError("{} has no number {}", file, number);
  return found->second;
}

}  // namespace kshot
