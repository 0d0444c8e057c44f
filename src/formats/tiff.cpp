#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <memory>

#include <tiffio.h>

#include "formats/image_decoders.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

/// Reads a file's first picture.
class TiffReader {
 public:
  explicit TiffReader(std::string_view bytes) : bytes_(bytes) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                               TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(
        options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), most_block_bytes);
    tiff_.reset(TIFFClientOpenExt(
        "", "r", this, take, take, seek, [](thandle_t) { return 0; },
        [](thandle_t self) -> toff_t { return static_cast<TiffReader*>(self)->bytes_.size(); }, nullptr,
        nullptr, options.get()));
    check(tiff_ != nullptr);
  }

  RgbImage read(int bits) {
    RgbImage image(field<uint32_t>(TIFFTAG_IMAGELENGTH), field<uint32_t>(TIFFTAG_IMAGEWIDTH));
    const auto depth = field<uint16_t>(TIFFTAG_BITSPERSAMPLE);
    const auto colours = field<uint16_t>(TIFFTAG_PHOTOMETRIC);
    const auto channels = field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
    const auto orientation = field<uint16_t>(TIFFTAG_ORIENTATION);
    const bool is_grey = colours == PHOTOMETRIC_MINISBLACK;
    if (field<uint16_t>(TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_UINT || (depth > 8 && depth != 16) ||
        channels > (is_grey ? 2 : 4) || (depth == 16 && !is_grey && colours != PHOTOMETRIC_RGB))
      throw InputError(
          "it is a TIFF file of {} channels of {} bits that are not plain grey or colour; save it as PNG",
          channels, depth);
    if (depth == 16 || (depth == 8 && (is_grey || colours == PHOTOMETRIC_RGB))) {
      fill_from_16_bits(image,
                        depth == 16 ? samples<uint16_t>(image, channels) : samples<uint8_t>(image, channels),
                        depth == 16 ? bits : 16);
      if (depth == 8) image.used_bits = 0;
    } else {
      // libtiff converts palettes, inks and YCbCr. Asking for the file's own orientation keeps it from
      // flipping.
      std::vector<uint32_t> rgba(image.height * image.width);
      check(TIFFReadRGBAImageOriented(tiff_.get(), image.width, image.height, rgba.data(), orientation, 1) !=
            0);
      fill_from_rgba(image, {reinterpret_cast<const uint8_t*>(rgba.data()), 4 * rgba.size()});
    }
    return upright(std::move(image), orientation);
  }

 private:
  static constexpr tmsize_t most_block_bytes = 1'600'000'000;

  /// H×W×channels, scaled to 16 bits, from strips or tiles that have one channel or all.
  template <class Sample>
  std::vector<uint16_t> samples(const RgbImage& image, int64_t channels) {
    TIFF* tiff = tiff_.get();
    const bool is_tiled = TIFFIsTiled(tiff) != 0;
    const int64_t width = is_tiled ? field<uint32_t>(TIFFTAG_TILEWIDTH) : image.width;
    const int64_t height = is_tiled ? field<uint32_t>(TIFFTAG_TILELENGTH)
                                    : std::min<int64_t>(field<uint32_t>(TIFFTAG_ROWSPERSTRIP), image.height);
    const int64_t together = field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG ? channels : 1;
    check(width > 0 && height > 0 && height <= most_block_bytes / 8 / width);
    std::vector<Sample> block(height * width * together);
    const tmsize_t size = block.size() * sizeof(Sample);
    std::vector<uint16_t> all(image.height * image.width * channels);
    uint32_t number = 0;
    for (int64_t first = 0; first < channels; first += together) {
      for (int64_t top = 0; top < image.height; top += height) {
        for (int64_t left = 0; left < image.width; left += width) {
          check((is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, number++, block.data(), size) >
                0);
          for (int64_t y = 0; y < std::min(height, image.height - top); ++y) {
            for (int64_t i = 0; i < std::min(width, image.width - left) * together; ++i) {
              all[((top + y) * image.width + left + i / together) * channels + first + i % together] =
                  block[y * width * together + i] * (sizeof(Sample) == 1 ? 257 : 1);
            }
          }
        }
      }
    }
    if (channels % 2 == 0 && !has_alpha()) {
      for (size_t i = channels - 1; i < all.size(); i += channels) all[i] = UINT16_MAX;
    }
    return all;
  }

  /// A further channel may be something else, such as infrared.
  bool has_alpha() const {
    uint16_t count = 0;
    uint16_t* kinds = nullptr;
    TIFFGetFieldDefaulted(tiff_.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
    return count > 0 && kinds[0] != EXTRASAMPLE_UNSPECIFIED;
  }

  template <class T>
  T field(uint32_t tag) const {
    T value = 0;
    TIFFGetFieldDefaulted(tiff_.get(), tag, &value);
    return value;
  }

  void check(bool succeeded) const {
    if (!succeeded) throw InputError("it is a truncated or damaged TIFF file ({})", error_.data());
  }

  static tmsize_t take(thandle_t self, void* into, tmsize_t count) {
    auto& reader = *static_cast<TiffReader*>(self);
    const size_t taken = reader.bytes_.copy(static_cast<char*>(into), count,
                                            std::min<size_t>(reader.position_, reader.bytes_.size()));
    reader.position_ += taken;
    return static_cast<tmsize_t>(taken);
  }

  static toff_t seek(thandle_t self, toff_t offset, int origin) {
    auto& reader = *static_cast<TiffReader*>(self);
    return reader.position_ = offset + (origin == SEEK_SET   ? 0
                                        : origin == SEEK_CUR ? reader.position_
                                                             : reader.bytes_.size());
  }

  static int keep_error(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                        va_list values) {
    auto& error = static_cast<TiffReader*>(self)->error_;
    std::vsnprintf(error.data(), error.size(), format, values);
    return 1;
  }

  std::string_view bytes_;
  toff_t position_ = 0;
  std::array<char, 200> error_{};
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace

RgbImage decode_tiff(std::string_view bytes, int bits) { return TiffReader(bytes).read(bits); }

}  // namespace kshot
