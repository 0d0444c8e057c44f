#include "core/hash.hpp"

#include <fstream>
#include <memory>

#include <fmt/format.h>
#include <xxhash.h>

#include "core/files.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

std::string hexadecimal_hash(XXH128_hash_t hash) {
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

uint64_t hash64(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string digest(std::string_view bytes) {
  return hexadecimal_hash(XXH3_128bits(bytes.data(), bytes.size()));
}

std::string file_digest(const fs::path& path) {
  // The mapping only checks and measures the file: reading through it would count all of it as memory in use.
  size_t rest = MappedFile(path).bytes().size();
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
  XXH3_128bits_reset(state.get());
  std::ifstream file(path, std::ios::binary);
  for (std::string piece(256U << 10U, '\0'); rest > 0; rest -= piece.size()) {
    piece.resize(std::min(piece.size(), rest));
    if (!file.read(piece.data(), std::ssize(piece)))
      throw Failure("{} changed while it was read", path.string());
    XXH3_128bits_update(state.get(), piece.data(), piece.size());
  }
  return hexadecimal_hash(XXH3_128bits_digest(state.get()));
}

}  // namespace kshot
