#pragma once

#include <string_view>
#include <utility>

#include "formats/shared_bytes.hpp"

namespace kshot {

/// Reads bytes from front to back. Reading past their end throws an InputError.
class ByteReader {
 public:
  explicit ByteReader(SharedBytes bytes) : bytes_(std::move(bytes)) {}

  SharedBytes take(size_t count) { return bytes_.slice(std::exchange(position_, position_ + count), count); }

  template <class T>
  T little_endian() {
    T number{};
    take(sizeof(T)).view().copy(reinterpret_cast<char*>(&number), sizeof(T));
    return number;
  }

  /// Up to the next line feed, which is passed over.
  std::string_view line() {
    const std::string_view text = take(bytes_.view().substr(position_).find('\n')).view();
    ++position_;
    return text;
  }

  size_t position() const { return position_; }
  SharedBytes rest() const { return bytes_.slice(position_, bytes_.size() - position_); }

 private:
  SharedBytes bytes_;
  size_t position_ = 0;
};

}  // namespace kshot
