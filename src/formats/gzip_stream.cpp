#include "formats/gzip_stream.hpp"

#include <cerrno>

namespace kshot {

GzipStream::GzipStream(const std::filesystem::path& path)
    : file_(gzopen(path.c_str(), "rbe"), gzclose), block_(256U << 10U, 0) {
  gzbuffer(file_.get(), block_.size() / 2);
}

int GzipStream::open(archive* reader) {
  return archive_read_open(reader, this, nullptr, read_block, nullptr);
}

int GzipStream::read_to_end(archive* reader) {
  const void* block = nullptr;
  la_ssize_t count = 1;
  while (count > 0) count = read_block(reader, this, &block);
  return static_cast<int>(count);
}

la_ssize_t GzipStream::read_block(archive* reader, void* self, const void** block) {
  GzipStream& stream = *static_cast<GzipStream*>(self);
  const int count = gzread(stream.file_.get(), stream.block_.data(), stream.block_.size());
  *block = stream.block_.data();
  int code = Z_OK;
  gzerror(stream.file_.get(), &code);
  if (count >= 0 && code == Z_OK) return count;
  archive_set_error(reader, EILSEQ, "%s",
                    code == Z_BUF_ERROR ? "its gzip stream ends early" : "it fails gzip's checks");
  return ARCHIVE_FATAL;
}

}  // namespace kshot
