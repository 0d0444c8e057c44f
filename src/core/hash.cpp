#include "kshot/core/hash.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include "kshot/core/files.hpp"

namespace kshot {

uint64_t hash64(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string file_digest(const fs::path& path) { return digest(MappedFile(path).bytes()); }

}  // namespace kshot
