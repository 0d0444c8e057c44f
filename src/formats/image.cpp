#include "kshot/formats/image.hpp"

#include <algorithm>

#include "image_decoders.hpp"
#include "kshot/core/files.hpp"
#include "kshot/formats/problems.hpp"
#include "kshot/formats/text.hpp"

namespace kshot {
namespace {

using Decoder = RgbImage (*)(std::string_view);

Decoder decoder_for(std::string_view start) {
  if (start.starts_with("\xff\xd8\xff")) return decode_jpeg;
  if (start.starts_with("\x89PNG")) return decode_png;
  if (start.starts_with("RIFF") && start.find("WEBP") == 8) return decode_webp;
  if (start.starts_with("BM") && start.substr(0, 18).ends_with('\0')) return decode_bmp;
  return nullptr;
}

}  // namespace

RgbImage::RgbImage(int64_t height, int64_t width, uint8_t grey) : height(height), width(width) {
  constexpr int64_t most_pixels = 200'000'000;
  if (height <= 0 || width <= 0 || height > most_pixels / width) {
    throw InputError("it has {}×{} pixels, and an image may have from 1 to 200 million", width, height);
  }
  pixels.assign(height * width * 3, grey);
}

void fill_from_rgba(RgbImage& image, std::span<const uint8_t> rgba) {
  for (size_t i = 0; i < image.pixels.size(); ++i) {
    const int alpha = rgba[i / 3 * 4 + 3];
    image.pixels[i] = (rgba[i / 3 * 4 + i % 3] * alpha + 255 * (255 - alpha) + 127) / 255;
  }
}

bool looks_like_image(std::string_view start) { return decoder_for(start) != nullptr; }

RgbImage decode_image(std::string_view bytes) {
  if (const Decoder decode = decoder_for(bytes)) return decode(bytes);
  refuse_web_page(bytes);
  throw InputError("it is {}", bytes.empty() ? "empty" : "not a JPEG, PNG, BMP or WebP image");
}

RgbImage read_image(const fs::path& path) {
  const std::string bytes = read_file(path);
  return reading(path, [&] { return decode_image(bytes); });
}

RgbImage cropped(const RgbImage& image, const PixelBox& box) {
  const int64_t left = std::max(box.x, 0);
  const int64_t top = std::max(box.y, 0);
  const int64_t right = std::min(int64_t{box.x} + box.width, image.width);
  const int64_t bottom = std::min(int64_t{box.y} + box.height, image.height);
  if (right <= left || bottom <= top) throw InputError("its bounding box lies outside it");
  RgbImage part(bottom - top, right - left);
  for (int64_t y = top; y < bottom; ++y) std::copy_n(image.at(y, left), part.width * 3, part.at(y - top, 0));
  return part;
}

}  // namespace kshot
