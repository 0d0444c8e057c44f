#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "formats/image.hpp"

namespace kshot {

using Colour = std::array<uint8_t, 3>;

/// Paints the part of the box that lies within the image.
void fill_box(RgbImage& image, const PixelBox& box, Colour colour);

/// Capitals 10 pixels high from the box's top left, as many as fit. Cluster nodes often have no fonts.
void draw_text(RgbImage& image, const PixelBox& box, std::string_view text, Colour colour);

}  // namespace kshot
