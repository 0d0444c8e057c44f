#pragma once

#include <optional>

#include "core/files.hpp"

namespace kshot {

/// The archive that a path such as "data.zip" or "data.zip/names.txt" leads into. Empty if there is none.
fs::path archive_in(const fs::path& path);

/// Whether a file in an archive is clutter, a README or a licence.
bool is_beside_the_data(const fs::path& member);

/// Lets an archive work like its folder. An archive that holds just one file or folder stands for that, and
/// "data.zip/names.txt" names something in it. Any other path stays as it is.
class UnpackedPath {
 public:
  /// The archive is unpacked under `scratch` for as long as this lives.
  explicit UnpackedPath(const fs::path& path, const fs::path& scratch = fs::temp_directory_path());

  const fs::path& path() const { return path_; }

 private:
  std::optional<TemporaryFolder> folder_;
  fs::path path_;
};

}  // namespace kshot
