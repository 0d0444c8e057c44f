#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include <archive.h>
#include <zlib.h>

namespace kshot {

/// Feeds libarchive a gzip file's contents. Its own filter ignores the checksum, and so passes on damage.
class GzipStream {
 public:
  explicit GzipStream(const std::filesystem::path& path);

  /// Both give libarchive's status. This must outlive `reader`.
  int open(archive* reader);
  /// A tar file's last member comes before the checksum.
  int read_to_end(archive* reader);

 private:
  static la_ssize_t read_block(archive* reader, void* self, const void** block);

  std::unique_ptr<gzFile_s, decltype(&gzclose)> file_;
  std::string block_;
};

}  // namespace kshot
