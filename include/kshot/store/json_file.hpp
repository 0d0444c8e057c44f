#pragma once

#include <filesystem>
#include <functional>

#include <nlohmann/json_fwd.hpp>

#include "kshot/core/error.hpp"

namespace kshot {

class DamagedFile : public InputError {
 public:
  using InputError::InputError;
};

/// Gives the file's object to `read`. Throws an InputError that names the file if its "format" is newer than
/// `format`, or if it is damaged: not JSON, or without what `read` asks for.
void read_json_file(const std::filesystem::path& path, int format,
                    const std::function<void(nlohmann::json&)>& read);

/// Replaces the file with `object` and its "format". A negative `indent` gives one line.
void write_json_file(const std::filesystem::path& path, int format, nlohmann::json object, int indent = 2);

}  // namespace kshot
