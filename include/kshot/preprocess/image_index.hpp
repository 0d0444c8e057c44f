#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace kshot {

/// Finds images by the names that lists and captions have for them: with or without the extension, in any
/// letter case, with either kind of slash, and with more or fewer of the folders in front.
class ImageIndex {
 public:
  /// A name with another folder in the place of an image's class does not fit it.
  explicit ImageIndex(std::vector<std::string> ids, const std::vector<std::string>& classes = {});

  const std::string& id(int64_t position) const { return ids_[position]; }
  /// The positions of the ids that fit best. More than one means that the name is ambiguous.
  std::vector<int64_t> find(std::string_view name) const;
  /// Why a name that fits none or several of the images is of no use.
  std::string explain(std::string_view name, const std::vector<int64_t>& positions) const;

 private:
  /// For paths that end alike.
  bool can_be_same(std::string_view id, std::string_view name) const;

  std::vector<std::string> ids_;
  std::set<std::string, std::less<>> classes_;
  std::map<std::string, std::set<std::string>> subfolders_;
  /// How many folders have just a subfolder of this name.
  std::map<std::string, int> times_alone_;
  /// Under each id's name alone, with its folder, with two folders and so on.
  std::unordered_map<std::string, std::vector<int64_t>> by_ending_;
};

}  // namespace kshot
