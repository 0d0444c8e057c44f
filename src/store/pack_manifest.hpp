#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "store/pack.hpp"

namespace kshot {

struct PackFile {
  std::string name;
  uint64_t bytes = 0;
  std::string checksum;
};

struct PackPart {
  std::vector<PackFile> files;
  /// Of the contents, so it is the same however they are divided into files.
  std::string hash;
  nlohmann::json details;
};

/// A pack's manifest.json.
struct PackManifest {
  std::vector<PackClass> classes;
  /// Has "height" and "width".
  nlohmann::json preparation;
  std::map<std::string, PackPart, std::less<>> parts;

  std::string hash() const;
};

std::filesystem::path manifest_path(const std::filesystem::path& pack);
PackManifest read_manifest(const std::filesystem::path& pack);
void write_manifest(const std::filesystem::path& pack, const PackManifest& manifest);

/// Where a file waits from just before the manifest lists it until it takes its name. Readers look here
/// first, so an update that is killed at any point leaves the old pack or the new one.
std::filesystem::path incoming_path(const std::filesystem::path& pack, const PackFile& file);

}  // namespace kshot
