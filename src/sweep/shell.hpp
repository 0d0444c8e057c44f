#pragma once

#include <string>

#include "core/process.hpp"

namespace kshot {

/// `words` as bash must be given them to read them back unchanged.
std::string shell_quoted(const Strings& words);

}  // namespace kshot
