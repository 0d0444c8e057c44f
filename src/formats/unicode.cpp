#include "kshot/formats/unicode.hpp"

#include <boost/locale/utf.hpp>
#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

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
  std::string lower;
  icu::StringByteSink<std::string> sink(&lower);
  UErrorCode status = U_ZERO_ERROR;
  icu::CaseMap::utf8ToLower("", 0, text, sink, nullptr, status);
  if (U_FAILURE(status) != 0) throw Failure("cannot put '{}' in lower case: {}", text, u_errorName(status));
  return composed(lower);
}

size_t punctuation_length(std::string_view text) {
  const auto* end = text.begin();
  const auto code = static_cast<UChar32>(boost::locale::utf::utf_traits<char>::decode(end, text.end()));
  // Word processors bring invisible marks from U+2000 to U+207F, and CUB's captions have U+FFFD for spaces.
  const bool is_mark = (code >= 0x2000 && code < 0x2080) || code == 0xFFFD;
  return is_mark || u_ispunct(code) != 0 || u_isUWhiteSpace(code) != 0 ? end - text.begin() : 0;
}

}  // namespace kshot
