#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kshot/core/settings.hpp"
#include "store/pack.hpp"
#include "store/result.hpp"

namespace kshot {

/// The kinds of pack part that a run depends on. "images" is always one, since it covers the classes and
/// splits.
std::vector<std::string> parts_read(const Settings& settings);

/// A hash of each of those parts.
std::map<std::string, std::string> part_hashes(const Settings& settings, const Pack& pack);

/// For each key that names a file, a hash of what the file holds.
std::map<std::string, std::string> file_hashes(const Settings& settings);

/// All that a run's outcome depends on.
struct RunInputs {
  Settings settings;
  std::map<std::string, std::string> parts;
  std::map<std::string, std::string> files;

  /// A hash of the phase before this one, of this one's name, and of the keys, files and parts that it reads.
  std::string phase_identity(std::string_view phase) const;
  /// That of the last phase.
  std::string run_identity() const;
  /// A hash of that and of the eval keys.
  std::string evaluation_identity() const;
};

/// `pack` must have had its versions selected.
RunInputs inputs_of(const Settings& settings, const Pack& pack);

/// The identities that this build gives to a stored result's phase and evaluation. They may differ from those
/// that it was stored under. Empty if it has a method or a key that this build lacks.
std::string current_identity(const Result& result);
std::string current_evaluation_identity(const Result& result);

}  // namespace kshot
