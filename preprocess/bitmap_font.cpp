#include "preprocess/bitmap_font.hpp"

#include <algorithm>

#include "formats/text.hpp"

namespace kshot {
namespace {

/// The last stands for all others.
constexpr std::string_view glyph_names = "abcdefghijklmnopqrstuvwxyz0123456789 _-.,:'()/&?";
constexpr size_t glyph_width = 6;
constexpr size_t glyph_height = 5;
constexpr size_t glyphs_across = 16;
constexpr std::string_view glyph_sheet =
    " ###  ####   #### ####  ##### #####  #### #   #  ###      # #   # #     #   # #   #  ###  ####  "
    "#   # #   # #     #   # #     #     #     #   #   #       # #  #  #     ## ## ##  # #   # #   # "
    "##### ####  #     #   # ####  ####  #  ## #####   #       # ###   #     # # # # # # #   # ####  "
    "#   # #   # #     #   # #     #     #   # #   #   #   #   # #  #  #     #   # #  ## #   # #     "
    "#   # ####   #### ####  ##### #      #### #   #  ###   ###  #   # ##### #   # #   #  ###  #     "

    " ###  ####   #### ##### #   # #   # #   # #   # #   # #####  ###    #   ####  ####  #  #  ##### "
    "#   # #   # #       #   #   # #   # #   #  # #   # #     #  #  ##  ##       #     # #  #  #     "
    "# # # ####   ###    #   #   # #   # # # #   #     #     #   # # #   #    ###   ###  ##### ####  "
    "#  #  #  #      #   #   #   #  # #  ## ##  # #    #    #    ##  #   #   #         #    #      # "
    " ## # #   # ####    #    ###    #   #   # #   #   #   #####  ###   ###  ##### ####     #  ####  "

    " ###  #####  ###   ###                                        #      #   #        #  ##    ###  "
    "#         # #   # #   #                                 #     #     #     #      #   ##   #   # "
    "####     #   ###   ####              ###                            #     #     #   # # #   ##  "
    "#   #   #   #   #     #                           #     #           #     #    #    #  #        "
    " ###    #    ###   ###        #####         #    #                   #   #    #      ## #   #   ";

bool is_inked(char letter, size_t y, size_t x) {
  const size_t glyph = std::min(glyph_names.find(letter), glyph_names.size() - 1);
  const size_t row = glyph / glyphs_across * glyph_height + y;
  return glyph_sheet[(row * glyphs_across + glyph % glyphs_across) * glyph_width + x] == '#';
}

}  // namespace

void fill_box(RgbImage& image, const PixelBox& box, Colour colour) {
  for (int64_t y = std::max(box.y, 0); y < std::min<int64_t>(box.y + box.height, image.height); ++y) {
    for (int64_t x = std::max(box.x, 0); x < std::min<int64_t>(box.x + box.width, image.width); ++x)
      std::ranges::copy(colour, image.at(y, x));
  }
}

void draw_text(RgbImage& image, const PixelBox& box, std::string_view text, Colour colour) {
  constexpr int32_t dot = 2;
  const std::string letters = lower_case(text.substr(0, box.width / dot / glyph_width));
  for (int32_t x = 0; std::cmp_less(x, letters.size() * glyph_width); ++x) {
    for (int32_t y = 0; std::cmp_less(y, glyph_height); ++y) {
      if (is_inked(letters[x / glyph_width], y, x % glyph_width))
        fill_box(image, {box.x + x * dot, box.y + y * dot, dot, dot}, colour);
    }
  }
}

}  // namespace kshot
