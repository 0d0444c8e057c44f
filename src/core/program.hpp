#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace kshot {

std::string_view program_version();

/// A hash of the sources that this program was built from.
std::string_view source_hash();

/// `builds` is the source hashes of the programs that have worked on a run, in order and joined by '+'.
inline bool ends_in_this_build(std::string_view builds) { return builds.ends_with(source_hash()); }
inline std::string with_this_build(const std::string& builds) {
  return ends_in_this_build(builds) ? builds : builds + '+' + std::string(source_hash());
}

/// The recipes, templates and other resources compiled into the program, by path ("configs/protonet.toml").
const std::map<std::string_view, std::string_view>& embedded_files();

inline std::filesystem::path program_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

}  // namespace kshot
