#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

namespace kshot {

/// Throws an InputError, which doesn't name the file, if the text is not JSON or is nested too deeply.
nlohmann::json parse_json(std::string_view text);

/// Bytes that are not UTF-8, as in a file's name, become U+FFFD. A negative `indent` gives one line.
template <class Json>
std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// The library's message, without its code number.
std::string_view cause_of(const nlohmann::json::exception& error);

}  // namespace kshot
