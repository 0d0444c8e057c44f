#include "formats/word_vectors.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <fstream>
#include <ranges>
#include <unordered_set>

#include "core/files.hpp"
#include "core/parallel.hpp"
#include "formats/archive.hpp"
#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "formats/unpacked_path.hpp"

namespace kshot {
namespace {

constexpr std::string_view field_gaps = " \t\r";
constexpr size_t bytes_per_stretch = 8U << 20U;

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::string_view take_filled_line(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return take_line(text);
}

int64_t trailing_numbers(std::string_view line) {
  const auto fields = pieces_of(line, field_gaps);
  const auto is_number = [](std::string_view field) { return number_in<double>(field).has_value(); };
  const auto after_word = fields | std::views::drop(1) | std::views::reverse;
  return std::ranges::find_if_not(after_word, is_number) - after_word.begin();
}

/// Copying pieces that fit the cache takes half the time of mapping and unmapping the file's pages.
void read_lines_in_pieces(const fs::path& path, size_t offset, size_t count,
                          const std::function<void(std::string_view)>& look) {
  std::ifstream file(path, std::ios::binary);
  for (std::string piece(256U << 10U, '\0'); count > 0;) {
    std::string_view lines(piece.data(), std::min(count, piece.size()));
    if (!file.seekg(static_cast<std::streamoff>(offset)).read(piece.data(), std::ssize(lines)))
      throw InputError("it changed while it was read");
    if (lines.size() < count) lines = lines.substr(0, lines.rfind('\n') + 1);
    if (lines.empty())
      throw InputError("it has a line of over 256 kB, so it is not a text file of word vectors");
    look(lines);
    offset += lines.size();
    count -= lines.size();
  }
}

/// Finds the wanted words' lines by their first field, and parses only those.
class VectorScanner {
 public:
  explicit VectorScanner(const std::set<std::string>& wanted) : wanted_(wanted.begin(), wanted.end()) {}

  /// Takes whole lines, in the file's order. `file` is given if the text is that whole file, mapped.
  void scan(std::string_view text, const fs::path& file = {}) {
    const char* const start = text.data();
    if (found_.dimensions == 0) text = read_head(text);
    std::vector<std::string_view> stretches;
    for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(stretches.back().size())) {
      stretches.push_back(rest.substr(0, rest.find('\n', bytes_per_stretch)));
    }
    std::vector<std::vector<std::string>> matches(stretches.size());
    parallel_for_each(std::ssize(stretches), [&](int64_t i) {
      const auto look = [&](std::string_view lines) { add_wanted_lines(lines, matches[i]); };
      if (file.empty()) return look(stretches[i]);
      read_lines_in_pieces(file, stretches[i].data() - start, stretches[i].size(), look);
    });
    for (const auto& line : matches | std::views::join) add(line);
    text = trimmed(text);
    if (!text.empty()) last_line_ = text.substr(text.rfind('\n') + 1);
  }

  WordVectors finish() {
    if (trailing_numbers(last_line_) < found_.dimensions) {
      throw InputError("its last line has fewer than {} numbers, so it is cut short; download it again",
                       found_.dimensions);
    }
    if (announced_words_ && *announced_words_ != lines_) {
      throw InputError(
          "its first line announces {} words, but it has {}; download it again, or remove that line if you "
          "changed the file yourself",
          *announced_words_, lines_.load());
    }
    return std::move(found_);
  }

 private:
  /// Learns the dimensions, and returns the text from the first vector on.
  std::string_view read_head(std::string_view text) {
    refuse_web_page(text);
    text = without_byte_order_mark(text);
    std::string_view rest = text;
    const std::string_view first = take_filled_line(rest).substr(0, bytes_per_stretch);
    if (trimmed(first).find('\r') != std::string_view::npos) {
      throw InputError("its lines end in carriage returns alone; save it with Unix or Windows line endings");
    }
    const auto fields = pieces_of(first, field_gaps);
    const bool is_header =
        fields.size() == 2 && number_in<int64_t>(fields[0]) && number_in<int64_t>(fields[1]);
    found_.dimensions = is_header ? number_in<int64_t>(fields[1]).value_or(0) : trailing_numbers(first);
    if (is_header) {
      announced_words_ = number_in<int64_t>(fields[0]);
      text = rest;
    }
    const std::string_view second = take_filled_line(rest);
    if (found_.dimensions <= 0 || (!second.empty() && trailing_numbers(second) != found_.dimensions)) {
      throw InputError(
          "it doesn't start with lines of a word and its numbers, divided by spaces, such as "
          "'cat 0.12 -0.5'; binary word2vec and fastText files must be saved as text");
    }
    return text;
  }

  void add_wanted_lines(std::string_view text, std::vector<std::string>& lines) {
    int64_t count = 0;
    for (auto line = take_filled_line(text); !line.empty(); line = take_filled_line(text), ++count) {
      if (wanted_.contains(line.substr(0, line.find_first_of(field_gaps)))) lines.emplace_back(line);
    }
    lines_ += count;
  }

  void add(std::string_view line) {
    const auto fields = pieces_of(line, field_gaps);
    // More fields make a token with spaces in it, such as "at name@domain.com".
    if (std::ssize(fields) > found_.dimensions + 1 || found_.vectors.contains(fields[0])) return;
    std::vector<float>& vector = found_.vectors[std::string(fields[0])];
    for (const auto field : fields | std::views::drop(1)) {
      vector.push_back(static_cast<float>(number_in<double>(field).value_or(NAN)));
      if (!std::isfinite(vector.back()))
        throw InputError("the line of '{}' has '{}' for a number", fields[0], field);
    }
    if (std::ssize(vector) != found_.dimensions) {
      throw InputError("the line of '{}' has {} numbers, not {}", fields[0], vector.size(),
                       found_.dimensions);
    }
  }

  std::unordered_set<std::string_view> wanted_;
  WordVectors found_;
  std::string last_line_;
  /// From the header of a word2vec or fastText file.
  std::optional<int64_t> announced_words_;
  std::atomic<int64_t> lines_ = 0;
};

/// A zip file's only member, apart from clutter and notes. Empty for a file that is merely compressed.
std::string sole_member(const fs::path& path) {
  if (!is_archive(path)) return "";
  std::vector<std::string> names;
  for (ArchiveReader reader(path); reader.next();) {
    if (!is_beside_the_data(reader.name())) names.push_back(reader.name());
  }
  if (names.empty()) throw InputError("it is empty");
  if (names.size() > 1) {
    throw InputError("it holds {}; name one, as in {}", first_few(names), (path / names.back()).string());
  }
  return names[0];
}

void scan_member(const fs::path& path, const std::string& member, VectorScanner& scanner) {
  ArchiveReader reader(path);
  do {
    if (!reader.next()) throw InputError("it has no file named {}", member);
  } while (!member.empty() &&
           fs::path(reader.name()).lexically_normal() != fs::path(member).lexically_normal());
  std::string text;
  for (auto block = reader.read_some(); !block.empty(); block = reader.read_some()) {
    text += block;
    if (text.size() < bytes_per_stretch) continue;
    const size_t end = text.rfind('\n');
    if (end == std::string::npos) throw InputError("it is not a text file of word vectors");
    scanner.scan(std::string_view(text).substr(0, end));
    text.erase(0, end);
  }
  // A checksum may come after the other members.
  while (reader.next()) {
  }
  scanner.scan(text);
}

}  // namespace

WordVectors read_word_vectors(const fs::path& path, const std::set<std::string>& wanted) {
  const fs::path archive = archive_in(path);
  const fs::path& file = archive.empty() ? path : archive;
  const MappedFile mapped(file);
  return reading(file, [&] {
    VectorScanner scanner(wanted);
    if (is_archive(file) || is_compressed_or_zip(mapped.bytes())) {
      scan_member(file, file == path ? sole_member(file) : path.lexically_relative(file).string(), scanner);
    } else {
      scanner.scan(mapped.bytes(), file);
    }
    return scanner.finish();
  });
}

}  // namespace kshot
