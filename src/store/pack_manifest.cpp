#include "store/pack_manifest.hpp"

#include "core/files.hpp"
#include "core/hash.hpp"
#include "kshot/core/error.hpp"
#include "store/stored_format.hpp"

namespace kshot {

constexpr StoredFormat pack_format{1, "copy it again, or pack the images again into a new folder"};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PackClass, id, name, split, first_image, images)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PackFile, name, bytes, checksum)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PackPart, files, hash, details)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PackManifest, classes, preparation, parts)

namespace {

/// What the reader relies on, and an edit by hand could break.
bool is_consistent(const PackManifest& manifest) {
  int64_t next_image = 0;
  for (const auto& entry : manifest.classes) {
    if (entry.first_image != next_image || entry.images <= 0) return false;
    next_image += entry.images;
  }
  for (const auto& [name, part] : manifest.parts) {
    for (const auto& file : part.files) {
      if ((file.name + file.checksum).find('/') != std::string::npos) return false;
    }
  }
  return next_image > 0 && manifest.parts.contains("images") && manifest.preparation.at("height") > 0 &&
         manifest.preparation.at("width") > 0;
}

/// Splits and classes live only in the manifest, so a change to them must not keep the old hashes.
std::string layout_checksum(const PackManifest& manifest) {
  std::string text;
  for (const auto& entry : manifest.classes)
    text += fmt::format("{} {} {}\n", entry.id, entry.split, entry.images);
  return digest(text + manifest.preparation.dump());
}

}  // namespace

std::string PackManifest::hash() const {
  std::string text;
  for (const auto& [name, part] : parts) text += fmt::format("{} {}\n", name, part.hash);
  return digest(text);
}

fs::path manifest_path(const fs::path& pack) { return pack / "manifest.json"; }

fs::path incoming_path(const fs::path& pack, const PackFile& file) {
  return pack / fmt::format(".incoming-{}-{}", file.checksum, file.name);
}

PackManifest read_manifest(const fs::path& pack) {
  const fs::path path = manifest_path(pack);
  if (!fs::exists(path)) {
    throw InputError("{} is not a pack: {}; 'kshot pack images' makes one", pack.string(),
                     fs::exists(pack) ? "it has no manifest.json" : "there is no such folder");
  }
  PackManifest manifest;
  pack_format.read_json(path, [&](const nlohmann::json& json) {
    json.get_to(manifest);
    if (!is_consistent(manifest) || json.at("layout_checksum") != layout_checksum(manifest)) {
      pack_format.throw_damaged(path, "its classes don't match its checksum, or it was edited");
    }
  });
  return manifest;
}

void write_manifest(const fs::path& pack, const PackManifest& manifest) {
  nlohmann::json json = manifest;
  json["hash"] = manifest.hash();
  json["layout_checksum"] = layout_checksum(manifest);
  for (const auto& entry : manifest.classes) json["splits"][entry.split].push_back(entry.id);
  pack_format.write_json(manifest_path(pack), std::move(json));
}

}  // namespace kshot
