#include "kshot/store/identity.hpp"

#include <map>
#include <mutex>
#include <set>
#include <tuple>

#include <nlohmann/json.hpp>

#include "kshot/core/error.hpp"
#include "kshot/core/files.hpp"
#include "kshot/core/hash.hpp"
#include "kshot/store/run_folder.hpp"

namespace kshot {
namespace {

bool is_switched_on(const Value& value) {
  return std::visit([]<class T>(const T& held) { return held != T{}; }, value);
}

/// The thousands of runs of a sweep may all name one large file, so each version of it is hashed once.
std::string contents_hash(std::string_view key, const fs::path& named) {
  const fs::path file = fs::is_directory(named) ? RunFolder(named).best_checkpoint() : named;
  if (!fs::is_regular_file(file)) throw InputError("{}: cannot read {}: no such file", key, file.string());

  static std::mutex mutex;
  static std::map<std::tuple<fs::path, uintmax_t, fs::file_time_type>, std::string> known;
  const std::scoped_lock lock(mutex);
  std::string& hash = known[{file, fs::file_size(file), fs::last_write_time(file)}];
  if (hash.empty()) hash = file_digest(file);
  return hash;
}

}  // namespace

std::vector<std::string> parts_read(const Settings& settings, Stage stage) {
  std::set<std::string> parts{"images"};
  for (const auto& [name, key] : Schema::all()) {
    if (key.stage <= stage && !key.rules.needs_part.empty() && is_switched_on(settings.get(name))) {
      parts.insert(key.rules.needs_part);
    }
  }
  return {parts.begin(), parts.end()};
}

std::map<std::string, std::string> files_read(const Settings& settings, Stage stage) {
  std::map<std::string, std::string> hashes;
  for (const auto& [name, key] : Schema::all()) {
    if (key.stage > stage || !key.rules.names_file) continue;
    const auto path = std::get<std::string>(settings.get(name));
    if (!path.empty()) hashes[name] = contents_hash(name, path);
  }
  return hashes;
}

std::string identity(const Settings& settings, const Pack& pack, Stage stage) {
  return identity(settings, pack, stage, files_read(settings, stage));
}

std::string identity(const Settings& settings, const Pack& pack, Stage stage,
                     const std::map<std::string, std::string>& files) {
  std::string text = fmt::format("stage {}\n", static_cast<int>(stage));
  for (const auto& [name, key] : Schema::all()) {
    if (key.stage > stage || key.stage == Stage::runtime) continue;
    const Value value = settings.get(name);
    if (key.rules.neutral_default && value == key.default_value) continue;
    text += fmt::format("{} = {}\n", name, files.contains(name) ? files.at(name) : to_json(value).dump());
  }
  for (const auto& part : parts_read(settings, stage)) {
    pack.require_part(part);
    text += fmt::format("part {} {}\n", part, pack.part_hash(part));
  }
  return digest(text);
}

}  // namespace kshot
