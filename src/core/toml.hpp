#pragma once

#include <functional>
#include <string>

// In a debug build toml++ would abort at some bad input, such as "[}", that it otherwise reports.
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>

#include "core/recipe.hpp"

namespace kshot {

/// Throws an InputError with the file and line if the text is not TOML.
toml::table parse_toml(const ConfigFile& file);

/// Runs `read`, and puts the file and the line of `node` in front of any InputError that it throws.
void at_line(const ConfigFile& file, const toml::node& node, const std::function<void()>& read);

/// Calls `visit` with the dotted name of each value in `table` that is not itself a table.
void for_each_leaf(const toml::table& table,
                   const std::function<void(const std::string& name, const toml::node& node)>& visit);

/// `node` as a checked value of the key `name`, with a path made absolute from the file's folder.
Value setting_value(const ConfigFile& file, const std::string& name, const toml::node& node);

/// The settings in `table`, which is part of `file`.
Settings settings_in(const ConfigFile& file, const toml::table& table);

}  // namespace kshot
