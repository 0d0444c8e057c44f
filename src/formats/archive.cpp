#include "formats/archive.hpp"

#include <algorithm>
#include <array>
#include <clocale>
#include <fstream>
#include <vector>

#include <archive.h>
#include <archive_entry.h>

#include "core/files.hpp"
#include "formats/gzip_stream.hpp"
#include "formats/problems.hpp"
#include "formats/text.hpp"

namespace kshot {
namespace {

/// Images and numbers shrink to a twentieth at best, and zeros to a thousandth or less.
constexpr uint64_t most_expansion = 200;
constexpr uint64_t harmless_expansion = 256U << 20U;
constexpr std::string_view gzip_signature = "\x1f\x8b";

/// libarchive converts names to the thread's locale, and in the default one drops those that are not ASCII.
int next_header_in_utf8(archive* reader, archive_entry** entry) {
  static locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t previous = ::uselocale(utf8);
  const int status = archive_read_next_header(reader, entry);
  ::uselocale(previous);
  return status;
}

fs::path inside(const fs::path& folder, const std::string& member) {
  const fs::path relative = fs::path(member).relative_path().lexically_normal();
  if (relative.empty() || *relative.begin() == "..")
    throw InputError("'{}' lies outside the archive", member);
  if (std::distance(relative.begin(), relative.end()) > most_folder_levels + 1)
    throw InputError("'{:.60}' lies over {} folders deep", member, most_folder_levels);
  return folder / relative;
}

void write_member(ArchiveReader& reader, const fs::path& path) {
  std::ofstream file(path, std::ios::binary);
  for (auto block = reader.read_some(); !block.empty(); block = reader.read_some()) file << block;
  file.close();
  if (!file) throw Failure("cannot write {}; is the disk full?", path.string());
}

}  // namespace

uint64_t expansion_allowance(const fs::path& path) {
  return harmless_expansion + most_expansion * fs::file_size(path);
}

ArchiveReader::ArchiveReader(const fs::path& path, std::optional<uint64_t> allowance)
    : archive_(archive_read_new(), archive_read_free), block_(64U << 10U, 0) {
  archive_read_support_filter_gzip(archive_.get());
  archive_read_support_filter_bzip2(archive_.get());
  archive_read_support_filter_xz(archive_.get());
  archive_read_support_format_tar(archive_.get());
  archive_read_support_format_zip(archive_.get());
  archive_read_support_format_raw(archive_.get());
  constexpr size_t block_bytes = 1U << 18U;
  if (MappedFile(path).bytes().starts_with(gzip_signature)) gzip_ = std::make_shared<GzipStream>(path);
  check(gzip_ ? gzip_->open(archive_.get())
              : archive_read_open_filename(archive_.get(), path.c_str(), block_bytes));
  allowance_ = allowance.value_or(expansion_allowance(path));
}

void ArchiveReader::count_expansion(uint64_t bytes) {
  if (bytes > allowance_) {
    throw InputError(
        "it expands to over {} times its size; if that is right, unpack it yourself or save it uncompressed",
        most_expansion);
  }
  allowance_ -= bytes;
}

void ArchiveReader::check(int status) const {
  if (status == ARCHIVE_OK || status == ARCHIVE_EOF) return;
  const char* cause = archive_error_string(archive_.get());
  throw InputError("it is cut short or damaged ({}); copy or download it again",
                   trimmed(cause == nullptr ? "" : cause));
}

void ArchiveReader::check_end() const {
  archive* reader = archive_.get();
  const bool is_tar = (static_cast<unsigned>(archive_format(reader)) & unsigned{ARCHIVE_FORMAT_BASE_MASK}) ==
                      ARCHIVE_FORMAT_TAR;
  // libarchive takes a cut between two members for the end, which has blocks of zeros.
  if (is_tar && archive_filter_bytes(reader, 0) == archive_read_header_position(reader))
    throw InputError("it is cut short (it lacks the mark that ends a tar file); copy or download it again");
  if (gzip_) check(gzip_->read_to_end(reader));
}

bool ArchiveReader::next() {
  archive_entry* entry = nullptr;
  do {
    const int status = next_header_in_utf8(archive_.get(), &entry);
    if (status == ARCHIVE_EOF) {
      check_end();
      return false;
    }
    if (status != ARCHIVE_WARN || archive_entry_pathname(entry) == nullptr) check(status);
    constexpr uint64_t header_bytes = 512;
    announced_ = archive_entry_size(entry);
    count_expansion(std::max(announced_, header_bytes));
  } while (archive_entry_filetype(entry) == AE_IFDIR);
  name_ = archive_entry_pathname(entry);
  link_.clear();
  if (const char* target = archive_entry_hardlink(entry)) link_ = target;
  if (const char* target = archive_entry_symlink(entry)) link_ = fs::path(name_).parent_path() / target;
  return true;
}

std::string_view ArchiveReader::read_some() {
  const la_ssize_t status = archive_read_data(archive_.get(), block_.data(), block_.size());
  if (status < 0) check(static_cast<int>(status));
  const uint64_t size = status;
  count_expansion(size - std::min(size, announced_));
  announced_ -= std::min(size, announced_);
  return {block_.data(), size};
}

bool is_compressed_or_zip(std::string_view start) {
  constexpr std::array<std::string_view, 4> signatures{"PK\x03\x04", gzip_signature, "BZh", "\xfd\x37zXZ"};
  return std::ranges::any_of(signatures, [&](auto signature) { return start.starts_with(signature); });
}

bool is_archive(const fs::path& path) {
  constexpr std::array<std::string_view, 6> endings{".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz"};
  const std::string name = lower_case(path.filename().string());
  return std::ranges::any_of(endings, [&](auto ending) { return name.ends_with(ending); });
}

bool is_clutter(const fs::path& path) {
  return std::ranges::any_of(path, [](const fs::path& part) {
    const std::string& name = part.native();
    return (name.starts_with('.') && name != ".") || name.ends_with('~') || name == "__MACOSX" ||
           name == "@eaDir";
  });
}

std::map<std::string, SharedBytes> read_archive(const fs::path& path) {
  std::map<std::string, SharedBytes> members;
  for (ArchiveReader reader(path); reader.next();) {
    std::string bytes;
    for (auto block = reader.read_some(); !block.empty(); block = reader.read_some()) bytes += block;
    members[reader.name()] = SharedBytes(std::move(bytes));
  }
  return members;
}

void extract_archive(const fs::path& path, const fs::path& folder, uint64_t* allowance) {
  const MappedFile whole(path);
  reading(path, [&] {
    refuse_web_page(whole.bytes());
    std::vector<std::pair<fs::path, std::string>> links;
    ArchiveReader reader(path, allowance != nullptr ? std::optional(*allowance) : std::nullopt);
    while (reader.next()) {
      const fs::path member = inside(folder, reader.name());
      fs::create_directories(member.parent_path());
      if (reader.link().empty()) {
        write_member(reader, member);
      } else {
        links.emplace_back(member, reader.link());
      }
    }
    for (const auto& [member, target] : links) {
      if (!fs::is_regular_file(inside(folder, target))) {
        throw InputError("it has a link to '{}', which is not a file in it; unpack it yourself", target);
      }
      reader.count_expansion(fs::file_size(inside(folder, target)));
      fs::copy_file(inside(folder, target), member, fs::copy_options::overwrite_existing);
    }
    if (allowance != nullptr) *allowance = reader.allowance_left();
  });
}

}  // namespace kshot
