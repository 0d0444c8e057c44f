#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/text.hpp"
#include "formats/unicode.hpp"

namespace kshot {

/// Finds a class by its id as written, or else the only one with the same letters or the same number.
class ClassIndex {
 public:
  explicit ClassIndex(std::vector<std::string> ids) : ids_(std::move(ids)) {
    for (size_t i = 0; i < ids_.size(); ++i) by_key_.emplace(key_of(ids_[i]), i);
  }

  size_t size() const { return ids_.size(); }
  bool contains(std::string_view id) const { return find(id) >= 0; }

  /// The class's position, or -1.
  int64_t find(std::string_view id) const {
    const auto [first, last] = by_key_.equal_range(key_of(id));
    if (std::distance(first, last) == 1) return first->second;
    const auto same = std::find_if(
        first, last, [&](const auto& one) { return composed(ids_[one.second]) == composed(id); });
    return same == last ? -1 : same->second;
  }

 private:
  static std::string key_of(std::string_view id) {
    // A spreadsheet may have saved 7 as 7.0.
    const auto number = number_in<uint64_t>(id.substr(0, id.size() - (id.ends_with(".0") ? 2 : 0)));
    return number ? std::to_string(*number) : folded(id);
  }

  std::vector<std::string> ids_;
  std::unordered_multimap<std::string, int64_t> by_key_;
};

}  // namespace kshot
