#pragma once

#include <filesystem>
#include <string>

#include "store/pack_versions.hpp"

namespace kshot {

/// Each adds a version of a part from an .npz or HDF5 file, and returns the part's name.

/// From `features`, with a row for each of its `ids`.
std::string import_features(const std::filesystem::path& folder, const VersionRequest& request);

/// From `vectors`, with a row for each of its `classes`.
std::string import_words(const std::filesystem::path& folder, const VersionRequest& request);

}  // namespace kshot
