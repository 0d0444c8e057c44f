#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace kshot {

/// Bytes that keep alive whatever holds them.
class SharedBytes {
 public:
  SharedBytes() = default;
  explicit SharedBytes(std::string bytes);
  static SharedBytes mapped(const std::filesystem::path& path);

  std::string_view view() const { return view_; }
  size_t size() const { return view_.size(); }
  /// Throws an InputError if the bytes end before the slice does.
  SharedBytes slice(size_t offset, size_t count) const;
  /// Gives a mapped file's pages back to the system. They are read again when they are next needed.
  void release_pages() const;

 private:
  std::shared_ptr<const void> owner_;
  std::string_view view_;
  std::string_view mapping_;
};

}  // namespace kshot
