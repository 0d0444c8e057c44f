#include "store/pack_update.hpp"

#include <set>

#include "core/files.hpp"
#include "core/hash.hpp"
#include "core/parallel.hpp"
#include "core/progress.hpp"
#include "kshot/core/error.hpp"
#include "store/pack_manifest.hpp"
#include "store/pack_versions.hpp"

namespace kshot {
namespace {

/// An empty file of this and another's name marks that one for removal, once the manifest has dropped it.
const std::string outgoing_prefix = ".outgoing-";

PackManifest manifest_so_far(const fs::path& folder) {
  return fs::exists(manifest_path(folder)) ? read_manifest(folder) : PackManifest{};
}

void require_pack_or_nothing(const fs::path& folder) {
  if (!fs::exists(folder) || !manifest_so_far(folder).parts.empty()) return;
  const auto is_hidden = [](const auto& entry) { return entry.path().filename().string().starts_with('.'); };
  if (!fs::is_directory(folder) || !std::ranges::all_of(fs::directory_iterator(folder), is_hidden)) {
    throw InputError("{} exists and is not a pack; choose a new or empty folder", folder.string());
  }
}

PackPart describe_part(const NewPart& part) {
  PackPart described{std::vector<PackFile>(part.files.size()), part.hash, part.details};
  parallel_for_each(std::ssize(part.files), [&](int64_t i) {
    const fs::path& path = part.files[i];
    described.files[i] = {path.filename().string(), fs::file_size(path), file_digest(path)};
  });
  if (described.hash.empty()) {
    for (const auto& file : described.files) described.hash = digest(described.hash + file.checksum);
  }
  return described;
}

std::set<std::string> file_names(const PackManifest& manifest) {
  std::set<std::string> names;
  for (const auto& [name, part] : manifest.parts) {
    for (const auto& file : part.files) names.insert(file.name);
  }
  return names;
}

void remove_outgoing(const fs::path& folder, const std::set<std::string>& listed) {
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string marker = entry.path().filename();
    if (!marker.starts_with(outgoing_prefix)) continue;
    if (const auto name = marker.substr(outgoing_prefix.size()); !listed.contains(name))
      fs::remove(folder / name);
    fs::remove(entry);
  }
}

/// Takes out of the manifest what `part` makes obsolete.
void make_way(PackManifest& manifest, const std::string& name, const PackPart& part, bool replace,
              const fs::path& folder) {
  const auto earlier = manifest.parts.find(name);
  if (earlier == manifest.parts.end()) return;
  if (earlier->second.hash == part.hash) {
    notify(fmt::format("{} already has this version of its {}", folder.string(), name));
    return;
  }
  if (!replace) {
    throw InputError("{} already has another version of its {}; pass --replace to overwrite it",
                     folder.string(), name);
  }
  if (name != "images") return;
  manifest.parts.erase(earlier);
  for (const auto& other : manifest.parts) {
    notify(fmt::format("the {} went with the old images; run 'kshot pack {}' again", other.first,
                       kind_of(other.first)));
  }
  manifest.parts.clear();
}

}  // namespace

PackUpdate::PackUpdate(fs::path folder) : folder_(std::move(folder)), made_folder_(!fs::exists(folder_)) {
  require_pack_or_nothing(folder_);
  claim_.emplace(folder_);
  finish_moves();
  fs::remove_all(staging());
  fs::create_directory(staging());
}

PackUpdate::~PackUpdate() {
  std::error_code ignored;
  fs::remove_all(staging(), ignored);
  claim_.reset();
  // This removes the folder only if it is empty.
  if (made_folder_) fs::remove(folder_, ignored);
}

void PackUpdate::commit(const NewPart& part, bool replace) {
  PackManifest manifest = manifest_so_far(folder_);
  std::set<std::string> obsolete = file_names(manifest);
  const PackPart described = describe_part(part);
  make_way(manifest, part.name, described, replace, folder_);
  manifest.parts[part.name] = described;
  if (!part.classes.empty()) manifest.classes = part.classes;
  if (!part.preparation.is_null()) manifest.preparation = part.preparation;

  claim_->check();
  for (size_t i = 0; i < part.files.size(); ++i) {
    replace_file(incoming_path(folder_, described.files[i]),
                 [&](const fs::path& temporary) { fs::rename(part.files[i], temporary); });
  }
  for (const auto& name : file_names(manifest)) obsolete.erase(name);
  for (const auto& name : obsolete) append_to_file(folder_ / (outgoing_prefix + name), "");
  write_manifest(folder_, manifest);
  finish_moves();
}

/// Names the incoming files that the manifest lists, and removes those of an update that never got so far.
void PackUpdate::finish_moves() const {
  const PackManifest manifest = manifest_so_far(folder_);
  for (const auto& [name, part] : manifest.parts) {
    for (const auto& file : part.files) {
      const fs::path incoming = incoming_path(folder_, file);
      if (fs::exists(incoming)) fs::rename(incoming, folder_ / file.name);
    }
  }
  remove_outgoing(folder_, file_names(manifest));
  for (const char* prefix : {".incoming-", "..incoming-", ".manifest.json."}) remove_files(folder_, prefix);
}

}  // namespace kshot
