#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace kshot {

uint64_t hash64(std::string_view bytes);

/// XXH3-128 in hexadecimal, as `xxhsum -H2` prints it.
std::string digest(std::string_view bytes);
std::string file_digest(const std::filesystem::path& path);

template <class T>
std::string_view bytes_of(std::span<T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace kshot
