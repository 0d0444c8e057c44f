#pragma once

#include <filesystem>

namespace kshot {

/// Writes a sweep's report files into its folder, and prints its tables.
void publish_report(const std::filesystem::path& sweep);

}  // namespace kshot
