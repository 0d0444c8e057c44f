#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/files.hpp"

namespace kshot {

/// Lines of a number and a name, such as "1 001.Black_footed_Albatross".
std::map<int64_t, std::string> read_numbered_names(const fs::path& path);

/// Gives `take` each line's numbers, of which there must be from `least` to `most`. An InputError from it is
/// reported with the line.
void read_number_rows(const fs::path& path, size_t least, size_t most,
                      const std::function<void(const std::vector<double>&)>& take);

/// Throws an InputError that speaks of `file` if there is no such entry.
const std::string& numbered_name(const std::map<int64_t, std::string>& names, double number,
                                 std::string_view file);

}  // namespace kshot
