#include "formats/unpacked_path.hpp"

#include <vector>

#include "formats/archive.hpp"
#include "formats/text.hpp"
#include "kshot/core/error.hpp"

namespace kshot {

fs::path archive_in(const fs::path& path) {
  fs::path file = path;
  while (!fs::exists(file) && file.has_parent_path()) file = file.parent_path();
  return fs::is_regular_file(file) && is_archive(file) ? file : fs::path();
}

bool is_beside_the_data(const fs::path& member) {
  const std::string stem = lower_case(member.stem().string());
  return is_clutter(member) || stem == "readme" || stem == "license" || stem == "licence";
}

UnpackedPath::UnpackedPath(const fs::path& path, const fs::path& scratch) : path_(path) {
  const fs::path archive = archive_in(path);
  if (archive.empty()) return;
  // The folder has the archive's name, so that messages about its files show where they came from.
  const fs::path root = folder_.emplace(scratch).path() / archive.filename();
  fs::create_directory(root);
  extract_archive(archive, root, nullptr);
  std::vector<fs::path> entries;
  for (const auto& entry : fs::directory_iterator(root)) {
    if (!is_beside_the_data(entry.path().filename())) entries.push_back(entry);
  }
  path_ = entries.size() == 1 ? entries[0] : root;
  const fs::path member = path.lexically_relative(archive);
  if (member == ".") return;
  path_ = (fs::exists(root / member) ? root : path_) / member;
  if (!fs::exists(path_)) throw InputError("{} has no file or folder {}", archive.string(), member.string());
}

}  // namespace kshot
