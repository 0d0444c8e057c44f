#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace kshot {

namespace fs = std::filesystem;

/// Throws an InputError that names the file if it can't be read.
std::string read_file(const fs::path& path);

/// Has `write` fill a temporary file beside `path`, flushes it to disk and renames it. `path` is never seen
/// half-written, and a failure leaves its earlier contents.
void replace_file(const fs::path& path, const std::function<void(const fs::path& temporary)>& write);
void write_file(const fs::path& path, std::string_view bytes);

/// What is appended may be lost with the machine until flush_to_disk.
void append_to_file(const fs::path& path, std::string_view bytes);
void flush_to_disk(const fs::path& path);

/// Removes the folder's files whose names start and end so.
void remove_files(const fs::path& folder, std::string_view prefix, std::string_view suffix = "");

/// The folder's entries that are named `prefix` and a number. Empty if there is no such folder.
std::map<int64_t, fs::path> numbered_entries(const fs::path& folder, std::string_view prefix = "");

/// A file mapped read-only, so that all the processes of a node share one copy.
class MappedFile {
 public:
  explicit MappedFile(const fs::path& path);
  MappedFile(MappedFile&& other) noexcept;
  MappedFile& operator=(MappedFile&&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

/// A new folder that is removed, with its contents, when this goes out of scope.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& parent = fs::temp_directory_path());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace kshot
