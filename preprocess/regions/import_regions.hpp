#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace kshot {

/// Adds to a pack the regions in `sources`: tables, and folders of .npz files. Without `max_boxes` it keeps
/// all.
void import_regions(const std::filesystem::path& pack, const std::vector<std::filesystem::path>& sources,
                    std::optional<int64_t> max_boxes, bool replace);

}  // namespace kshot
