#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "kshot/core/error.hpp"

namespace kshot {

/// Runs `read`, and puts the file's name in front of any InputError that it throws.
template <class Read>
auto reading(const std::filesystem::path& path, const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError("cannot read {}: {}", path.string(), error.what());
  }
}

/// "a, b, c and 7 more".
std::string first_few(const std::vector<std::string>& items, size_t most = 10);

/// Unless there are no problems, throws an InputError that lists them, one to a line, between the other two.
void refuse_problems(std::string_view heading, const std::vector<std::string>& problems,
                     std::string_view remedy);

}  // namespace kshot
