#pragma once

#include <filesystem>
#include <map>
#include <string_view>

namespace kshot {

std::string_view program_version();

/// A hash of the sources that this program was built from.
std::string_view source_hash();

/// The recipes, templates and other resources compiled into the program, by path ("configs/protonet.toml").
const std::map<std::string_view, std::string_view>& embedded_files();

inline std::filesystem::path program_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

}  // namespace kshot
