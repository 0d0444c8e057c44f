#include "kshot/preprocess/image_index.hpp"

#include <algorithm>
#include <map>

#include "image_files.hpp"
#include "kshot/formats/problems.hpp"
#include "kshot/formats/text.hpp"
#include "kshot/formats/unicode.hpp"
#include "source_forms.hpp"

namespace kshot {
namespace {

std::string_view file_name_in(std::string_view name) { return name.substr(name.find_last_of("/\\") + 1); }

std::string plain_path(std::string_view name) {
  std::string key = folded(has_image_extension(name) ? name.substr(0, name.rfind('.')) : name);
  std::ranges::replace(key, '\\', '/');
  return key;
}

/// Longest first: "a/b/c", "b/c", "c".
std::vector<std::string> endings_of(std::string_view name) {
  const std::string key = plain_path(name);
  std::vector<std::string> endings{key};
  for (size_t slash = key.find('/'); slash != std::string::npos; slash = key.find('/', slash + 1)) {
    endings.push_back(key.substr(slash + 1));
  }
  return endings;
}

/// By the name of each folder.
std::map<std::string, std::set<std::string>> subfolders_in(const std::vector<std::string>& ids) {
  std::set<std::string_view> folders;
  for (const std::string_view id : ids) folders.insert(id.substr(0, id.size() - file_name_in(id).size()));
  std::map<std::string, std::set<std::string>> subfolders;
  for (const auto folder : folders) {
    const std::string path = plain_path(folder);
    const auto parts = pieces_of(path, "/");
    for (size_t i = 1; i < parts.size(); ++i) subfolders[std::string(parts[i - 1])].emplace(parts[i]);
  }
  return subfolders;
}

}  // namespace

ImageIndex::ImageIndex(std::vector<std::string> ids, const std::vector<std::string>& classes)
    : ids_(std::move(ids)), subfolders_(subfolders_in(ids_)) {
  for (const auto& id : classes) classes_.insert(folded(id));
  for (const auto& [folder, inside] : subfolders_) {
    if (inside.size() == 1 && split_named(folder).empty()) ++times_alone_[*inside.begin()];
  }
  for (int64_t i = 0; i < std::ssize(ids_); ++i) {
    for (auto& ending : endings_of(ids_[i])) by_ending_[std::move(ending)].push_back(i);
  }
}

bool ImageIndex::can_be_same(std::string_view id, std::string_view name) const {
  const auto ours = pieces_of(id, "/");
  const auto theirs = pieces_of(name, "/");
  const auto [left, right] = std::mismatch(ours.rbegin(), ours.rend(), theirs.rbegin(), theirs.rend());
  if (left == ours.rend() || right == theirs.rend() || *left == "." || *right == ".") return true;
  // cat/1 is not dog/1, and train/cat/1 is not test/cat/1.
  const std::string our_split = split_named(*left);
  const std::string their_split = split_named(*right);
  if (left - ours.rbegin() < 2 || (!our_split.empty() && !their_split.empty() && our_split != their_split))
    return false;
  // Nor is cat/images/1 dog/images/1, whether or not dog is here.
  const auto is_class = [&](std::string_view folder) { return classes_.contains(folder); };
  if (is_class(*left) && std::none_of(ours.rbegin() + 1, left, is_class)) return false;
  const std::string shared(left[-1]);
  const auto other = subfolders_.find(std::string(*right));
  if (other != subfolders_.end() && other->second.contains(shared)) return false;
  return !times_alone_.contains(shared) || times_alone_.at(shared) < 2;
}

std::vector<int64_t> ImageIndex::find(std::string_view name) const {
  name = trimmed(name);
  const std::vector<std::string> endings = endings_of(name);
  for (const auto& ending : endings) {
    const auto found = by_ending_.find(ending);
    if (found == by_ending_.end()) continue;
    std::vector<int64_t> fits = found->second;
    std::erase_if(fits, [&](int64_t i) { return !can_be_same(plain_path(ids_[i]), endings[0]); });
    const auto prefer = [&](const auto& is_better) {
      if (std::ranges::any_of(fits, is_better)) std::erase_if(fits, std::not_fn(is_better));
    };
    prefer([&](int64_t i) { return ids_[i] == name; });
    prefer([&](int64_t i) { return file_name_in(ids_[i]) == file_name_in(name); });
    if (!fits.empty()) return fits;
  }
  return {};
}

std::string ImageIndex::explain(std::string_view name, const std::vector<int64_t>& positions) const {
  std::vector<std::string> fits;
  for (const int64_t i : positions) fits.push_back(ids_[i]);
  if (fits.empty()) return fmt::format("there is no image '{}'", name);
  return fmt::format("'{}' could be {}", name, first_few(fits, 3));
}

}  // namespace kshot
