#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace kshot {

struct PublishedFile {
  std::string url;
  /// "md5:" or "sha256:", and all or the first of its hexadecimal digits.
  std::string checksum;
  /// What to do with it, with {} for its path.
  std::string use;
};

/// By the name that `kshot download` takes.
const std::map<std::string, PublishedFile>& published_files();

/// Carries on with an interrupted download. The file appears only once it matches the checksum, and one that
/// is there already is checked and never overwritten.
void download(const std::string& url, const std::string& checksum, const std::filesystem::path& path);

}  // namespace kshot
