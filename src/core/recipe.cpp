#include "core/recipe.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "core/program.hpp"
#include "core/toml.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

Settings load_with_bases(const ConfigFile& file, int depth) {
  constexpr int longest_chain = 16;
  if (depth > longest_chain) throw InputError("{} inherits from itself through 'base'", file.name);
  toml::table table = parse_toml(file);
  Settings settings;
  if (const toml::node* base = table.get("base")) {
    ConfigFile parent;
    at_line(file, *base, [&] {
      if (!base->is_string()) throw InputError("base must be the name or path of a recipe");
      parent = find_config(base->as_string()->get(), file.folder);
    });
    settings = load_with_bases(parent, depth + 1);
    table.erase("base");
  }
  settings.merge(settings_in(file, table));
  return settings;
}

}  // namespace

std::vector<std::string> shipped_configs(std::string_view collection) {
  std::vector<std::string> names;
  for (const auto& entry : embedded_files()) {
    const fs::path path = entry.first;
    if (path.parent_path() == collection && path.extension() == ".toml") names.push_back(path.stem());
  }
  std::ranges::sort(names);
  return names;
}

ConfigFile find_config(const std::string& name, const fs::path& folder, std::string_view collection) {
  const fs::path path = (folder / name).lexically_normal();
  if (!folder.empty() && fs::exists(path) && !fs::is_directory(path)) {
    constexpr uintmax_t most_bytes = 16U << 20U;
    if (fs::is_regular_file(path) && fs::file_size(path) > most_bytes)
      throw InputError("{} has over 16 MiB, so it is not a TOML file of settings", path.string());
    return {path.string(), read_file(path), fs::absolute(path).parent_path()};
  }
  const std::string shipped = fmt::format("{}/{}.toml", collection, name);
  if (const auto found = embedded_files().find(shipped); found != embedded_files().end())
    return {shipped, std::string(found->second), {}};
  if (path.extension() == ".toml") throw InputError("cannot read {}: no such file", path.string());
  throw_unknown_name("file or name", name, shipped_configs(collection));
}

Settings load_recipe(const std::string& name, const std::vector<std::string>& overrides,
                     const fs::path& folder) {
  Settings settings = load_with_bases(find_config(name, folder), 0);
  for (const auto& assignment : overrides) settings.set_from_text(assignment);
  return settings;
}

}  // namespace kshot
