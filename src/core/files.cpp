#include "core/files.hpp"

#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <random>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kshot/core/error.hpp"

namespace kshot {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

[[noreturn]] void throw_unreadable(const fs::path& path) {
  throw InputError("cannot read {}: {}", path.string(), last_error());
}

[[noreturn]] void throw_unwritable(const fs::path& path) {
  throw Failure("cannot write {}: {}", path.string(), last_error());
}

class Descriptor {
 public:
  Descriptor(const fs::path& path, int flags) : number_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (is_open()) ::close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }
  /// NFS may report a full quota only here.
  bool sync_and_close() { return ::fsync(number_) == 0 && ::close(std::exchange(number_, -1)) == 0; }

 private:
  int number_;
};

/// Errors name `shown`, which is the file that the user knows.
void write_all(const Descriptor& file, std::string_view bytes, const fs::path& shown) {
  if (!file.is_open()) throw_unwritable(shown);
  while (!bytes.empty()) {
    const ssize_t count = ::write(file.number(), bytes.data(), bytes.size());
    if (count < 0) throw_unwritable(shown);
    bytes.remove_prefix(count);
  }
}

bool is_flushed(const fs::path& path) {
  Descriptor file(path, O_WRONLY);
  return file.is_open() && file.sync_and_close();
}

}  // namespace

std::string read_file(const fs::path& path) {
  const Descriptor file(path, O_RDONLY);
  struct stat status{};
  if (!file.is_open() || ::fstat(file.number(), &status) != 0) throw_unreadable(path);
  std::string bytes(status.st_size + 1, '\0');
  for (size_t filled = 0;;) {
    if (filled == bytes.size()) bytes.resize(2 * filled);
    const ssize_t count = ::read(file.number(), bytes.data() + filled, bytes.size() - filled);
    if (count < 0) throw_unreadable(path);
    if (count == 0) {
      bytes.resize(filled);
      return bytes;
    }
    filled += count;
  }
}

void replace_file(const fs::path& path, const std::function<void(const fs::path&)>& write) {
  const fs::path folder = fs::absolute(path).parent_path();
  const fs::path temporary =
      folder / fmt::format(".{}.{:08x}.tmp", path.filename().string(), std::random_device()());
  try {
    write(temporary);
    if (!is_flushed(temporary) || ::rename(temporary.c_str(), path.c_str()) != 0) throw_unwritable(path);
  } catch (...) {
    ::unlink(temporary.c_str());
    throw;
  }
  // Makes the rename durable. Some file systems can't sync a folder, and the file is whole either way.
  Descriptor(folder, O_RDONLY).sync_and_close();
}

void write_file(const fs::path& path, std::string_view bytes) {
  replace_file(path, [&](const fs::path& temporary) {
    Descriptor file(temporary, O_WRONLY | O_CREAT | O_EXCL);
    write_all(file, bytes, path);
    if (!file.sync_and_close()) throw_unwritable(path);
  });
}

void append_to_file(const fs::path& path, std::string_view bytes) {
  write_all(Descriptor(path, O_WRONLY | O_CREAT | O_APPEND), bytes, path);
}

void flush_to_disk(const fs::path& path) {
  if (!is_flushed(path)) throw_unwritable(path);
}

void remove_files(const fs::path& folder, std::string_view prefix, std::string_view suffix) {
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(prefix) && name.ends_with(suffix)) fs::remove(entry);
  }
}

std::map<int64_t, fs::path> numbered_entries(const fs::path& folder, std::string_view prefix) {
  std::map<int64_t, fs::path> entries;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename();
    int64_t number = 0;
    if (name.starts_with(prefix) &&
        std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number).ec == std::errc())
      entries.emplace(number, entry.path());
  }
  return entries;
}

MappedFile::MappedFile(const fs::path& path) {
  const Descriptor file(path, O_RDONLY);
  struct stat status{};
  if (!file.is_open() || ::fstat(file.number(), &status) != 0) throw_unreadable(path);
  if (!S_ISREG(status.st_mode)) throw InputError("cannot read {}: it is not a file", path.string());
  if (status.st_size == 0) return;
  const void* start = ::mmap(nullptr, status.st_size, PROT_READ, MAP_SHARED, file.number(), 0);
  if (start == MAP_FAILED) throw_unreadable(path);
  bytes_ = {static_cast<const char*>(start), static_cast<size_t>(status.st_size)};
}

MappedFile::MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) ::munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string name = (parent / ".kshot-XXXXXX").string();
  if (::mkdtemp(name.data()) == nullptr) throw_unwritable(parent);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace kshot
