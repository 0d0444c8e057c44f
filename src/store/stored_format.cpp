#include "store/stored_format.hpp"

#include <charconv>

#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "core/hash.hpp"
#include "formats/json.hpp"

namespace kshot {
namespace {

/// Release 0.1.0 wrote no checksum.
bool passes_checksum(nlohmann::json& object) {
  const auto stored = object.find("checksum");
  if (stored == object.end()) return true;
  const std::string checksum = *stored;
  object.erase(stored);
  return checksum == digest(json_text(object));
}

}  // namespace

void StoredFormat::write_json(const fs::path& path, nlohmann::json object, int indent) const {
  object["format"] = version;
  object["checksum"] = digest(json_text(object));
  write_file(path, json_text(object, indent) + '\n');
}

void StoredFormat::read_json(const fs::path& path,
                             const std::function<void(const nlohmann::json&)>& read) const {
  auto json = nlohmann::json::parse(read_file(path), nullptr, false);
  if (!json.is_object()) throw_damaged(path, "it is not a whole JSON object");
  try {
    check_version(path, json.at("format").dump());
    if (!passes_checksum(json)) throw_damaged(path, "it fails its checksum, or was edited");
    read(json);
  } catch (const nlohmann::json::exception& error) {
    throw_damaged(path, error.what());
  }
}

Safetensors StoredFormat::decode_tensors(std::string_view bytes, const fs::path& path,
                                         const std::string& version_key) const {
  Safetensors contents;
  try {
    contents = decode_safetensors(bytes, path.string());
  } catch (const InputError& error) {
    throw DamagedFile("{}; {}", error.what(), remedy);
  }
  check_version(path, contents.metadata[version_key]);
  return contents;
}

void StoredFormat::check_version(const fs::path& path, std::string_view found) const {
  int number = 0;
  std::from_chars(found.data(), found.data() + found.size(), number);
  if (number < 1) throw_damaged(path, "it has no format version, as kshot's own files do");
  if (number > version) {
    throw InputError("{} has format {}, and this kshot reads up to {}; use a newer kshot", path.string(),
                     number, version);
  }
}

void StoredFormat::throw_damaged(const fs::path& path, std::string_view cause) const {
  throw DamagedFile("{} is damaged: {}; {}", path.string(), cause, remedy);
}

}  // namespace kshot
