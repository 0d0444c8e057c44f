#include "formats/shared_bytes.hpp"

#include <sys/mman.h>

#include "core/files.hpp"
#include "kshot/core/error.hpp"

namespace kshot {

SharedBytes::SharedBytes(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  owner_ = owner;
  view_ = *owner;
}

SharedBytes SharedBytes::mapped(const fs::path& path) {
  const auto file = std::make_shared<const MappedFile>(path);
  SharedBytes bytes;
  bytes.owner_ = file;
  bytes.view_ = bytes.mapping_ = file->bytes();
  return bytes;
}

SharedBytes SharedBytes::slice(size_t offset, size_t count) const {
  if (offset > size() || count > size() - offset) throw InputError("it is cut short or damaged");
  SharedBytes part = *this;
  part.view_ = view_.substr(offset, count);
  return part;
}

void SharedBytes::release_pages() const {
  if (!mapping_.empty()) ::madvise(const_cast<char*>(mapping_.data()), mapping_.size(), MADV_DONTNEED);
}

}  // namespace kshot
