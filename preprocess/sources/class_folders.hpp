#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace kshot {

/// A line for a message: an option, and the first few of the classes that it gives.
std::string describe_choice(std::string_view option, const std::set<std::string>& classes);

/// The classes and splits that the folders in images' paths give them.
class FolderClasses {
 public:
  struct Folder {
    /// Both may be empty.
    std::string class_id;
    std::string split;
    /// The parts of its path that could be classes, by level.
    std::map<int64_t, std::string> names;
    int64_t images = 0;
  };

  using Folders = std::map<std::string, Folder, std::less<>>;

  /// `level` is that of SourceOptions.
  explicit FolderClasses(const std::vector<std::string>& images, int64_t level = 0);

  const Folder& of(std::string_view image) const;
  bool has_classes() const { return !choices_.empty(); }
  /// Whether the user has to choose a level.
  bool is_ambiguous() const { return is_ambiguous_; }
  /// For each level that could have the classes, its option and the first few of them.
  const std::vector<std::string>& choices() const { return choices_; }

 private:
  /// Gives each folder its class at this level, and describes them.
  std::string take_level(int64_t level);

  Folders folders_;
  std::vector<std::string> choices_;
  bool is_ambiguous_ = false;
};

}  // namespace kshot
