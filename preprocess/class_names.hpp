#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kshot/core/files.hpp"
#include "kshot/store/pack.hpp"

namespace kshot {

/// Names the classes from lines of "id synonym, synonym". Says which ones the file leaves out.
void rename_classes(std::vector<PackClass>& classes, const fs::path& path);

/// Each synonym's words, without a numeric prefix. A synonym has a letter.
std::vector<std::vector<std::string>> synonyms_of(std::string_view name);

}  // namespace kshot
