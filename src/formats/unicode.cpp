#include "formats/unicode.hpp"

#include <algorithm>
#include <utility>

#include <boost/locale/utf.hpp>
#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include "formats/text.hpp"
#include "kshot/core/error.hpp"

namespace kshot {

std::string composed(std::string_view text) {
  std::string result;
  icu::StringByteSink<std::string> sink(&result);
  UErrorCode status = U_ZERO_ERROR;
  if (const auto* form = icu::Normalizer2::getNFCInstance(status))
    form->normalizeUTF8(0, text, sink, nullptr, status);
  if (U_FAILURE(status) != 0) throw Failure("cannot normalise '{}': {}", text, u_errorName(status));
  return result;
}

std::string folded(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return lower_case(text);
  std::string lower;
  icu::StringByteSink<std::string> sink(&lower);
  UErrorCode status = U_ZERO_ERROR;
  icu::CaseMap::utf8ToLower("", 0, text, sink, nullptr, status);
  if (U_FAILURE(status) != 0) throw Failure("cannot put '{}' in lower case: {}", text, u_errorName(status));
  return composed(lower);
}

std::vector<std::string_view> divided_at_capitals(std::string_view word) {
  const auto decode = [&](const char*& next) {
    return static_cast<UChar32>(boost::locale::utf::utf_traits<char>::decode(next, word.end()));
  };
  std::vector<std::string_view> pieces;
  const char* start = word.begin();
  UChar32 previous = 0;
  for (const char* next = start; next != word.end();) {
    const char* here = next;
    const UChar32 code = decode(next);
    const char* ahead = next;
    if (u_isupper(code) != 0 &&
        (u_islower(previous) != 0 || (u_isupper(previous) != 0 && u_islower(decode(ahead)) != 0)))
      pieces.emplace_back(std::exchange(start, here), here);
    previous = code;
  }
  pieces.emplace_back(start, word.end());
  return pieces;
}

size_t punctuation_length(std::string_view text) {
  const auto* end = text.begin();
  const auto code = static_cast<UChar32>(boost::locale::utf::utf_traits<char>::decode(end, text.end()));
  // Word processors bring invisible marks from U+2000 to U+207F, and CUB's captions have U+FFFD for spaces.
  const bool is_mark = (code >= 0x2000 && code < 0x2080) || code == 0xFFFD;
  return is_mark || u_ispunct(code) != 0 || u_isUWhiteSpace(code) != 0 ? end - text.begin() : 0;
}

}  // namespace kshot
