#include "formats/text.hpp"

#include <algorithm>
#include <ranges>

#include <boost/locale/encoding_utf.hpp>

#include "core/files.hpp"
#include "formats/problems.hpp"

namespace kshot {
namespace {

/// Where the first byte that is not UTF-8 text lies, or else the text's length.
size_t utf8_length(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const auto* next = text.begin(); next != text.end();) {
    const size_t position = next - text.begin();
    const utf::code_point code = utf::utf_traits<char>::decode(next, text.end());
    if (code == 0 || code == utf::illegal || code == utf::incomplete) return position;
  }
  return text.size();
}

void require_utf8(std::string_view text) {
  if (const size_t valid = utf8_length(text); valid < text.size()) {
    throw InputError("line {} is not UTF-8 text; save the file as UTF-8",
                     1 + std::ranges::count(text.substr(0, valid), '\n'));
  }
}

void refuse_huge_text(const fs::path& path) {
  constexpr uintmax_t most_bytes = 1U << 30U;
  if (fs::is_regular_file(path) && fs::file_size(path) > most_bytes)
    throw InputError("{} has over 1 GiB, which is too much for a list or table", path.string());
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const auto strip = [&](std::string_view space) {
    const size_t before = text.size();
    if (text.starts_with(space)) text.remove_prefix(space.size());
    if (text.ends_with(space)) text.remove_suffix(space.size());
    return text.size() < before;
  };
  while (strip(" ") || strip("\t") || strip("\r") || strip("\n") || strip("\u00a0")) {
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::vector<std::string_view> pieces_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (size_t start = text.find_first_not_of(separators); start < text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    pieces.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return pieces;
}

std::string utf8_of(std::u32string_view code_points) {
  return boost::locale::conv::utf_to_utf<char>(code_points.data(), code_points.data() + code_points.size());
}

std::string escaped_to_utf8(std::string_view bytes) {
  std::string text;
  for (size_t valid = utf8_length(bytes); valid < bytes.size(); valid = utf8_length(bytes)) {
    text += fmt::format("{}\\x{:02x}", bytes.substr(0, valid), static_cast<uint8_t>(bytes[valid]));
    bytes.remove_prefix(valid + 1);
  }
  return text.append(bytes);
}

void refuse_web_page(std::string_view start) {
  const std::string head = lower_case(trimmed(start.substr(0, 64)));
  if (head.starts_with("<!doctype html") || head.starts_with("<html")) {
    throw InputError("it is a web page, not the data; download it again");
  }
  if (head.starts_with("version https://git-lfs")) {
    throw InputError("it is a Git LFS pointer, not the data; run 'git lfs pull'");
  }
}

std::string_view without_byte_order_mark(std::string_view start) {
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    throw InputError("it is UTF-16; save the file as UTF-8");
  }
  constexpr std::string_view mark = "\xef\xbb\xbf";
  return start.substr(start.starts_with(mark) ? mark.size() : 0);
}

std::string read_text(const fs::path& path) {
  refuse_huge_text(path);
  const std::string bytes = read_file(path);
  return reading(path, [&] {
    std::string text;
    char previous = 0;
    for (const char byte : without_byte_order_mark(bytes)) {
      if (byte != '\n' || previous != '\r') text += byte == '\r' ? '\n' : byte;
      previous = byte;
    }
    refuse_web_page(text);
    require_utf8(text);
    return text;
  });
}

std::string read_text_of_lines(const fs::path& path) {
  constexpr size_t longest_line = 1U << 20U;
  std::string text = read_text(path);
  int64_t number = 1;
  for (size_t start = 0; start < text.size(); ++number) {
    const size_t end = std::min(text.find('\n', start), text.size());
    if (end - start > longest_line) throw InputError("{}, line {}: it has over 1 MiB", path.string(), number);
    start = end + 1;
  }
  return text;
}

std::vector<TextLine> read_lines(const fs::path& path) {
  const std::string text = read_text_of_lines(path);
  std::vector<TextLine> lines;
  int64_t number = 0;
  for (const auto line : std::views::split(text, '\n')) {
    ++number;
    const std::string_view content = trimmed({line.begin(), line.end()});
    if (!content.empty()) lines.push_back({number, std::string(content)});
  }
  return lines;
}

}  // namespace kshot
