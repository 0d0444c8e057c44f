#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "formats/shared_bytes.hpp"

struct archive;
struct archive_entry;

namespace kshot {

class GzipStream;

/// The bytes that a file of this size may expand to.
uint64_t expansion_allowance(const std::filesystem::path& path);

/// Reads a zip or tar file's members in order. A compressed file that is neither has one member. One that
/// expands beyond all reason is refused. The InputErrors that it throws don't name the file.
class ArchiveReader {
 public:
  explicit ArchiveReader(const std::filesystem::path& path, std::optional<uint64_t> allowance = {});

  /// Moves to the next file or link, passing over folders.
  bool next();
  const std::string& name() const { return name_; }
  /// The name of the member that this one is a link to, or empty.
  const std::string& link() const { return link_; }
  /// The member's next bytes, until the next call. Empty at its end.
  std::string_view read_some();
  /// Counts bytes that the caller makes of it, such as the copy for a link.
  void count_expansion(uint64_t bytes);
  uint64_t allowance_left() const { return allowance_; }

 private:
  void check(int status) const;
  void check_end() const;

  /// Only for a gzip file.
  std::shared_ptr<GzipStream> gzip_;
  std::shared_ptr<archive> archive_;
  std::string name_;
  std::string link_;
  std::string block_;
  uint64_t allowance_ = 0;
  /// How much of this member has been counted from its header, and not yet read.
  uint64_t announced_ = 0;
};

/// In an archive or a source.
constexpr int most_folder_levels = 64;

/// By its first bytes.
bool is_compressed_or_zip(std::string_view start);
/// By its name.
bool is_archive(const std::filesystem::path& path);

/// What file managers and editors leave behind, by any part of a relative path.
bool is_clutter(const std::filesystem::path& path);

/// Every member, in memory. The InputErrors that it throws don't name the file.
std::map<std::string, SharedBytes> read_archive(const std::filesystem::path& path);

/// Links become copies. A member that would lie outside the folder is an InputError. Archives that share
/// an `allowance` use it up together.
void extract_archive(const std::filesystem::path& path, const std::filesystem::path& folder,
                     uint64_t* allowance);

}  // namespace kshot
