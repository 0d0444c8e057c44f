#include <algorithm>

#include "formats/image_decoders.hpp"
#include "formats/text.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

/// Takes a decimal number, with the white space and comments before it.
uint32_t take_pnm_number(std::string_view& rest) {
  const auto skip_to = [&](size_t position) { rest.remove_prefix(std::min(position, rest.size())); };
  for (skip_to(rest.find_first_not_of(" \t\r\n")); rest.starts_with('#');
       skip_to(rest.find_first_not_of(" \t\r\n")))
    skip_to(rest.find_first_of("\r\n"));
  const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
  const auto number = number_in<uint32_t>(digits);
  if (!number) throw InputError("it is a truncated or damaged PPM or PGM file");
  skip_to(digits.size());
  return *number;
}

}  // namespace

/// P2 and P5 are grey, and P3 and P6 are RGB. The first of each is text.
RgbImage decode_pnm(std::string_view bytes, int bits) {
  const bool is_text = bytes[1] < '5';
  const size_t channels = bytes[1] == '2' || bytes[1] == '5' ? 1 : 3;
  std::string_view rest = bytes.substr(2);
  const uint32_t width = take_pnm_number(rest);
  const uint32_t height = take_pnm_number(rest);
  const uint32_t white = take_pnm_number(rest);
  constexpr uint32_t deepest = 65535;
  if (white == 0 || white > deepest)
    throw InputError("it is a PPM or PGM file whose largest value is {}", white);
  RgbImage image(height, width);
  const size_t count = image.height * image.width * channels;
  const size_t size = white > 255 && !is_text ? 2 : 1;
  if (rest.size() <= count * size) throw InputError("it is a truncated PPM or PGM file");
  std::vector<uint16_t> samples(count);
  for (size_t i = 0; i < count; ++i) {
    uint32_t value = is_text ? take_pnm_number(rest) : static_cast<uint8_t>(rest[1 + i * size]);
    if (size == 2) value = value * 256 + static_cast<uint8_t>(rest[2 + i * size]);
    samples[i] = std::min(value, white);
  }
  if (white == deepest) {
    fill_from_16_bits(image, samples, bits);
    return image;
  }
  for (size_t i = 0; i < image.pixels.size(); ++i)
    image.pixels[i] = (samples[channels == 1 ? i / 3 : i] * 255 + white / 2) / white;
  return image;
}

}  // namespace kshot
