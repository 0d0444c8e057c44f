#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace kshot {

/// Finds images by the paths that tables and captions have for them. A path matches exactly, or else if one
/// of the two ends in the whole of the other. Letter case, the kind of slash and the extension only break
/// ties.
class ImageIndex {
 public:
  explicit ImageIndex(std::vector<std::string> ids);

  /// The positions of the ids that fit best. More than one means that the name is ambiguous.
  std::vector<int64_t> find(std::string_view name) const;
  /// Why a name that fits none or several of the images is of no use.
  std::string explain(std::string_view name, const std::vector<int64_t>& positions) const;

 private:
  std::vector<std::string> ids_;
  std::unordered_map<std::string, std::vector<int64_t>> by_path_;
  /// Under each path without its first folder, without its first two, and so on.
  std::unordered_map<std::string, std::vector<int64_t>> by_ending_;
};

}  // namespace kshot
