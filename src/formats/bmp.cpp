#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "formats/image_decoders.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

template <class T>
T bmp_field(std::string_view bytes, size_t offset) {
  if (offset + sizeof(T) > bytes.size()) throw InputError("it is a truncated BMP file");
  T value;
  std::memcpy(&value, &bytes[offset], sizeof(T));
  return value;
}

/// The first form stores BGR; the second may name any order, and in practice names that one.
bool has_plain_rows(std::string_view bytes, unsigned depth) {
  const auto compression = bmp_field<uint32_t>(bytes, 30);
  if (compression == 0) return depth == 1 || depth == 4 || depth == 8 || depth == 24 || depth == 32;
  return compression == 3 && depth == 32 && bmp_field<uint32_t>(bytes, 54) == 0xff0000;
}

}  // namespace

RgbImage decode_bmp(std::string_view bytes) {
  const size_t first_row = bmp_field<uint32_t>(bytes, 10);
  const size_t header_size = bmp_field<uint32_t>(bytes, 14);
  const int64_t signed_height = bmp_field<int32_t>(bytes, 22);
  const unsigned depth = bmp_field<uint16_t>(bytes, 28);
  if (header_size < 40 || !has_plain_rows(bytes, depth)) {
    throw InputError("it is a compressed or 16-bit BMP file; save it as PNG");
  }
  RgbImage image(std::abs(signed_height), bmp_field<int32_t>(bytes, 18));
  const size_t row_bytes = (image.width * depth + 31) / 32 * 4;
  for (int64_t y = 0; y < image.height; ++y) {
    const size_t row = first_row + row_bytes * (signed_height < 0 ? y : image.height - 1 - y);
    for (int64_t x = 0; x < image.width; ++x) {
      size_t colour = row + x * depth / 8;
      if (depth <= 8) {
        const unsigned byte = bmp_field<uint8_t>(bytes, colour);
        const size_t index = (byte >> (8 - depth - x * depth % 8)) & ((1U << depth) - 1);
        colour = 14 + header_size + 4 * index;
      }
      for (size_t channel = 0; channel < 3; ++channel) {
        image.at(y, x)[channel] = bmp_field<uint8_t>(bytes, colour + 2 - channel);
      }
    }
  }
  return image;
}

}  // namespace kshot
