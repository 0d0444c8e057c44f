#include <cmath>
#include <optional>

#include "core/parallel.hpp"
#include "preprocess/bitmap_font.hpp"
#include "preprocess/inspect.hpp"
#include "preprocess/sources/source_images.hpp"
#include "store/pack_regions.hpp"

namespace kshot {
namespace {

constexpr int32_t tile_side = 96;
constexpr int32_t tiles_per_class = 4;
constexpr int32_t sheet_gap = 12;
constexpr int32_t title_height = 16;
constexpr int32_t cell_width = tiles_per_class * tile_side + sheet_gap;
constexpr int32_t cell_height = title_height + tile_side + sheet_gap;

/// Outlines the best regions, from red down to cyan.
void draw_regions(RgbImage& tile, const ImageRegions& found) {
  constexpr std::array<Colour, 4> colours{{{255, 0, 0}, {255, 220, 0}, {0, 255, 0}, {0, 255, 255}}};
  if (found.width <= 0 || found.height <= 0) return;
  const auto scaled = [](float position, int32_t side) {
    return static_cast<int32_t>(
        std::fmin(std::fmax(position / static_cast<float>(side) * tile_side, 0), tile_side - 1));
  };
  for (size_t rank = std::min(found.regions.size(), colours.size()); rank-- > 0;) {
    const Box& box = found.regions[rank].box;
    const int32_t left = scaled(box[0], found.width);
    const int32_t top = scaled(box[1], found.height);
    const int32_t right = scaled(box[2], found.width);
    const int32_t bottom = scaled(box[3], found.height);
    for (const int32_t y : {top, bottom}) fill_box(tile, {left, y, right - left + 1, 1}, colours[rank]);
    for (const int32_t x : {left, right}) fill_box(tile, {x, top, 1, bottom - top + 1}, colours[rank]);
  }
}

void paste_tile(RgbImage& sheet, const RgbImage& tile, int64_t left, int64_t top) {
  for (int64_t y = 0; y < tile.height; ++y)
    std::copy_n(tile.at(y, 0), tile.width * 3, sheet.at(top + y, left));
}

}  // namespace

RgbImage contact_sheet(const Pack& pack) {
  constexpr int64_t most_classes = 1000;
  const int64_t classes = std::min<int64_t>(std::ssize(pack.classes()), most_classes);
  const auto columns =
      static_cast<int64_t>(std::ceil(std::sqrt(static_cast<double>(classes) * cell_height / cell_width)));
  RgbImage sheet((classes + columns - 1) / columns * cell_height + sheet_gap,
                 columns * cell_width + sheet_gap, 255);
  const auto regions = pack.has_part("regions") ? std::optional<PackRegions>(pack) : std::nullopt;
  parallel_for_each(classes, [&](int64_t cell) {
    const PackClass& entry = pack.classes()[cell * std::ssize(pack.classes()) / classes];
    const auto left = static_cast<int32_t>(sheet_gap + cell % columns * cell_width);
    const auto top = static_cast<int32_t>(sheet_gap + cell / columns * cell_height);
    draw_text(sheet, {left, top, cell_width - sheet_gap, title_height}, entry.split + ": " + entry.name,
              {0, 0, 0});
    const int64_t tiles = std::min<int64_t>(tiles_per_class, entry.images);
    for (int64_t i = 0; i < tiles; ++i) {
      const int64_t image = entry.first_image + i * entry.images / tiles;
      RgbImage tile = resized(packed_image(pack, image), tile_side, tile_side);
      if (regions) draw_regions(tile, regions->read(image));
      paste_tile(sheet, tile, left + i * tile_side, top + title_height);
    }
  });
  return sheet;
}

}  // namespace kshot
