#include "kshot/store/json_file.hpp"

#include <nlohmann/json.hpp>

#include "kshot/core/error.hpp"
#include "kshot/core/files.hpp"

namespace kshot {

void read_json_file(const fs::path& path, int format, const std::function<void(nlohmann::json&)>& read) {
  try {
    auto json = nlohmann::json::parse(read_file(path));
    if (const int found = json.at("format"); found > format) {
      throw InputError("{} has format {}, and this kshot reads up to {}; use a newer kshot", path.string(),
                       found, format);
    }
    read(json);
  } catch (const nlohmann::json::exception& error) {
    throw DamagedFile("{} is damaged: {}", path.string(), error.what());
  }
}

void write_json_file(const fs::path& path, int format, nlohmann::json object, int indent) {
  object["format"] = format;
  write_file(path, object.dump(indent, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
}

}  // namespace kshot
