#include <webp/decode.h>

#include "formats/image_decoders.hpp"
#include "kshot/core/error.hpp"

namespace kshot {

RgbImage decode_webp(std::string_view bytes) {
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  int width = 0;
  int height = 0;
  if (WebPGetInfo(data, bytes.size(), &width, &height) == 0) throw InputError("its WebP header is damaged");
  RgbImage image(height, width);
  std::vector<uint8_t> rgba(image.height * image.width * 4);
  if (WebPDecodeRGBAInto(data, bytes.size(), rgba.data(), rgba.size(), width * 4) == nullptr) {
    throw InputError("it is a truncated, damaged or animated WebP file");
  }
  fill_from_rgba(image, rgba);
  return image;
}

}  // namespace kshot
