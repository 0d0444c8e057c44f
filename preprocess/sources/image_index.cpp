#include "preprocess/sources/image_index.hpp"

#include <algorithm>

#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "preprocess/sources/image_files.hpp"

namespace kshot {
namespace {

std::string_view file_name_in(std::string_view name) { return name.substr(name.find_last_of("/\\") + 1); }

/// "./A/b\c.png" gives "a/b/c", "b/c" and "c".
std::vector<std::string> endings_of(std::string_view name) {
  const std::string key = folded(has_image_extension(name) ? name.substr(0, name.rfind('.')) : name);
  std::vector<std::string_view> parts = pieces_of(key, "/\\");
  std::erase(parts, ".");
  std::vector<std::string> endings;
  for (auto first = parts.begin(); first != parts.end(); ++first)
    endings.push_back(fmt::to_string(fmt::join(first, parts.end(), "/")));
  return endings;
}

}  // namespace

ImageIndex::ImageIndex(std::vector<std::string> ids) : ids_(std::move(ids)) {
  for (int64_t i = 0; i < std::ssize(ids_); ++i) {
    auto* map = &by_path_;
    for (auto& ending : endings_of(ids_[i]))
      (*std::exchange(map, &by_ending_))[std::move(ending)].push_back(i);
  }
}

std::vector<int64_t> ImageIndex::find(std::string_view name) const {
  name = trimmed(name);
  const std::vector<std::string> endings = endings_of(name);
  std::vector<int64_t> fits;
  for (size_t i = 0; i < endings.size() && fits.empty(); ++i) {
    if (by_path_.contains(endings[i])) fits = by_path_.at(endings[i]);
    if (i == 0 && fits.empty() && by_ending_.contains(endings[0])) fits = by_ending_.at(endings[0]);
  }
  const auto prefer = [&](const auto& is_better) {
    if (std::ranges::any_of(fits, is_better)) std::erase_if(fits, std::not_fn(is_better));
  };
  prefer([&](int64_t i) { return ids_[i].ends_with(name) || name.ends_with(ids_[i]); });
  prefer([&](int64_t i) { return file_name_in(ids_[i]) == file_name_in(name); });
  return fits;
}

std::string ImageIndex::explain(std::string_view name, const std::vector<int64_t>& positions) const {
  std::vector<std::string> fits;
  for (const int64_t i : positions) fits.push_back(ids_[i]);
  if (fits.empty()) return fmt::format("there is no image '{}'", name);
  return fmt::format("'{}' could be {}", name, first_few(fits, 3));
}

}  // namespace kshot
