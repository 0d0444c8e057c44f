#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kshot/core/files.hpp"
#include "kshot/store/pack.hpp"

namespace kshot {

/// Names the classes from lines of "id synonym, synonym". Says which ones the file leaves out.
void rename_classes(std::vector<PackClass>& classes, const fs::path& path);

/// If every name starts with a number, as in "03 - fox", and they differ without it, it is no word of theirs.
std::vector<PackClass> without_numbering(const std::vector<PackClass>& classes);

/// Each synonym's words, without a prefix such as "001.". A number alone is no synonym.
std::vector<std::vector<std::string>> synonyms_of(std::string_view name);

}  // namespace kshot
