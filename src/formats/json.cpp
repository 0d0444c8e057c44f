#include "formats/json.hpp"

#include "kshot/core/error.hpp"

namespace kshot {
namespace {

/// The library has no limit, and copies and prints by recursion.
void refuse_deep_nesting(std::string_view text) {
  constexpr int most_levels = 100;
  int levels = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') quoted = !quoted;
    if (!quoted) levels += int{text[i] == '[' || text[i] == '{'} - int{text[i] == ']' || text[i] == '}'};
    if (levels > most_levels) throw InputError("its JSON is nested over {} levels deep", most_levels);
    if (text[i] == '\\') ++i;
  }
}

}  // namespace

nlohmann::json parse_json(std::string_view text) {
  refuse_deep_nesting(text);
  try {
    return nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    throw InputError("{:.300}", cause_of(error));
  }
}

std::string_view cause_of(const nlohmann::json::exception& error) {
  const std::string_view message = error.what();
  return message.substr(message.find("] ") + 2);
}

}  // namespace kshot
