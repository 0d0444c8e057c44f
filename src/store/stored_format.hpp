#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "formats/safetensors.hpp"
#include "kshot/core/error.hpp"

namespace kshot {

class DamagedFile : public InputError {
 public:
  using InputError::InputError;
};

/// A kind of file that kshot stores. Reading one that is damaged throws a DamagedFile, and one of a newer
/// version an InputError. Both name the file.
struct StoredFormat {
  int version;
  /// What to do about a damaged one, as in "remove it and train again".
  std::string_view remedy;

  /// Replaces the file with `object`, its "format" and its "checksum". A negative `indent` gives one line.
  void write_json(const std::filesystem::path& path, nlohmann::json object, int indent = 2) const;
  /// Gives the file's object to `read`. It is also damaged if it lacks what `read` asks for.
  void read_json(const std::filesystem::path& path,
                 const std::function<void(const nlohmann::json&)>& read) const;

  /// The tensors point into `bytes`, whose metadata has the version under `version_key`.
  Safetensors decode_tensors(std::string_view bytes, const std::filesystem::path& path,
                             const std::string& version_key) const;

  void check_version(const std::filesystem::path& path, std::string_view found) const;
  [[noreturn]] void throw_damaged(const std::filesystem::path& path, std::string_view cause) const;
};

}  // namespace kshot
