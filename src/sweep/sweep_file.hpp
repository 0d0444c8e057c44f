#pragma once

#include <string>
#include <vector>

#include "core/recipe.hpp"

namespace kshot {

/// Keys that move together, and their values at each position.
struct Axis {
  std::vector<std::string> keys;
  std::vector<Settings> positions;
};

struct Variant {
  std::string name;
  /// Everything but the axes: base, the file's own keys, [set], then the variant's.
  Settings settings;
  /// Only what the variant sets itself.
  Settings own;
  /// The seeds, if any, come last.
  std::vector<Axis> axes;
};

struct SweepFile {
  /// In the file's order. A sweep that names none has one, named after its base.
  std::vector<Variant> variants;
  /// What [set] gives to every run.
  Settings set;
  std::vector<std::string> select;
  std::string reference;

  std::vector<std::string> variant_names() const;
};

/// Whether the file has seeds, axes or variants, which a recipe has not.
bool is_sweep_file(const ConfigFile& file);

/// Throws an InputError with the file and line of the first mistake.
SweepFile read_sweep_file(const ConfigFile& file);

}  // namespace kshot
