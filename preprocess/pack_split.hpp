#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "store/pack_versions.hpp"

namespace kshot {

/// Adds a further split of the pack's classes, and returns the part's name. `splits` is as for `pack images`.
std::string pack_split(const std::filesystem::path& folder, const std::string& splits, int64_t seed,
                       const VersionRequest& request);

}  // namespace kshot
