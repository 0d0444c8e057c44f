#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "kshot/core/settings.hpp"

namespace kshot {

/// A TOML file that the user named: by its path, or by the name of one that ships in the program.
struct ConfigFile {
  std::string name;
  std::string text;
  /// Where its relative paths start. Empty for a file that ships in the program.
  std::filesystem::path folder;
};

/// The names of the files under `collection` that ship in the program.
std::vector<std::string> shipped_configs(std::string_view collection = "configs");

/// Looks for the file `name` from `folder`, then among the embedded files under `collection`.
ConfigFile find_config(const std::string& name, const std::filesystem::path& folder = ".",
                       std::string_view collection = "configs");

/// A recipe on top of its chain of bases, with "key=value" overrides on top of that.
Settings load_recipe(const std::string& name, const std::vector<std::string>& overrides = {},
                     const std::filesystem::path& folder = ".");

}  // namespace kshot
