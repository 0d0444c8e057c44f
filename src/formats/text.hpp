#pragma once

#include <charconv>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kshot {

std::string_view trimmed(std::string_view text);
/// Changes ASCII letters only.
std::string lower_case(std::string_view text);
/// The non-empty pieces between any of the `separators`.
std::vector<std::string_view> pieces_of(std::string_view text, std::string_view separators = " \t");
std::string utf8_of(std::u32string_view code_points);
/// File names may be any bytes. Those that are not UTF-8 become escapes such as \xe9.
std::string escaped_to_utf8(std::string_view bytes);

/// Nothing, unless the whole text is one number.
template <class T>
std::optional<T> number_in(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// A failed download often leaves a web page under the data's name. Throws an InputError if this starts one.
void refuse_web_page(std::string_view start);
/// Also refuses the start of a UTF-16 file.
std::string_view without_byte_order_mark(std::string_view start);

/// A UTF-8 file, with every line ending as a line feed. Throws an InputError for anything else.
std::string read_text(const std::filesystem::path& path);
/// Also refuses a line that is too long for a list or table.
std::string read_text_of_lines(const std::filesystem::path& path);

struct TextLine {
  int64_t number = 0;
  std::string text;
};

/// The lines that are not blank, trimmed.
std::vector<TextLine> read_lines(const std::filesystem::path& path);

}  // namespace kshot
