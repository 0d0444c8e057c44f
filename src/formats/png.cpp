#include <memory>

#include <png.h>

#include "image_decoders.hpp"
#include "kshot/core/error.hpp"

namespace kshot {

RgbImage decode_png(std::string_view bytes) {
  png_image png{.version = PNG_IMAGE_VERSION};
  const std::unique_ptr<png_image, void (*)(png_imagep)> cleanup(&png, png_image_free);
  const auto check = [&](int succeeded) {
    if (succeeded == 0) throw InputError("it is a truncated or damaged PNG file ({})", png.message);
  };
  check(png_image_begin_read_from_memory(&png, bytes.data(), bytes.size()));
  RgbImage image(png.height, png.width);
  std::vector<uint8_t> rgba((png.format & PNG_FORMAT_FLAG_ALPHA) == 0 ? 0 : image.height * image.width * 4);
  png.format = rgba.empty() ? PNG_FORMAT_RGB : PNG_FORMAT_RGBA;
  // Otherwise 16-bit samples are taken to be linear light, and come out brighter than in a viewer.
  png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
  check(png_image_finish_read(&png, nullptr, rgba.empty() ? image.pixels.data() : rgba.data(), 0, nullptr));
  if (!rgba.empty()) fill_from_rgba(image, rgba);
  return image;
}

std::string encode_png(const RgbImage& image) {
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<uint32_t>(image.width),
                .height = static_cast<uint32_t>(image.height),
                .format = PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&png, bytes.data(), &size, 0, image.pixels.data(), 0, nullptr) == 0) {
    throw Failure("cannot encode a PNG image: {}", png.message);
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace kshot
