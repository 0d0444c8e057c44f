#pragma once

#include <map>
#include <string>
#include <vector>

#include "kshot/core/settings.hpp"
#include "kshot/store/pack.hpp"

namespace kshot {

/// The pack parts that the stages up to `stage` read.
std::vector<std::string> parts_read(const Settings& settings, Stage stage = Stage::eval);

/// For each key up to `stage` that names a file, a hash of what the file holds.
std::map<std::string, std::string> files_read(const Settings& settings, Stage stage = Stage::eval);

/// A hash of the stage's own keys, of the stages before it, and of the files and pack parts that they read.
std::string identity(const Settings& settings, const Pack& pack, Stage stage);
/// The same from an earlier files_read(), since a trained run no longer needs those files.
std::string identity(const Settings& settings, const Pack& pack, Stage stage,
                     const std::map<std::string, std::string>& files);

}  // namespace kshot
