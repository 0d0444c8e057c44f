#pragma once

#include <span>
#include <string_view>

#include "kshot/formats/image.hpp"

namespace kshot {

RgbImage decode_jpeg(std::string_view bytes);
RgbImage decode_png(std::string_view bytes);
RgbImage decode_bmp(std::string_view bytes);
RgbImage decode_webp(std::string_view bytes);

/// Fills `image` with the RGBA pixels, laid over white.
void fill_from_rgba(RgbImage& image, std::span<const uint8_t> rgba);

}  // namespace kshot
