#include "preprocess/sources/array_images.hpp"

#include <fstream>

#include <fmt/ranges.h>

#include "kshot/core/error.hpp"

namespace kshot {

std::unique_ptr<Pickle> ArrayFile::unpickle() const {
  ByteReader input(bytes_);
  return std::make_unique<Pickle>(input);
}

std::string ArrayFile::copy_of(std::string_view part) const {
  const uintptr_t offset =
      reinterpret_cast<uintptr_t>(part.data()) - reinterpret_cast<uintptr_t>(bytes_.view().data());
  if (offset >= bytes_.size()) return std::string(part);
  std::string copy(part.size(), '\0');
  if (!std::ifstream(*path_, std::ios::binary)
           .seekg(static_cast<std::streamoff>(offset))
           .read(copy.data(), std::ssize(copy)))
    throw Failure("{} changed while it was read", path_->string());
  return copy;
}

PixelRows PixelRows::of(const NdArray& array) {
  const ArrayShape& shape = array.shape;
  if (array.type != elements_of<uint8_t>)
    throw InputError("its pixels are not uint8; save them as numbers from 0 to 255");
  if (shape.size() == 2 && shape[1] == 3 * 32 * 32) return {array.data, shape[0], 32, 32, PixelOrder::planes};
  if (shape.size() == 4 && shape[3] == 3) return {array.data, shape[0], shape[1], shape[2]};
  if (shape.size() == 4 && shape[1] == 3)
    return {array.data, shape[0], shape[2], shape[3], PixelOrder::planes};
  throw InputError("its images have the shape {}, not N×H×W×3", shape);
}

RgbImage PixelRows::image(const ArrayFile& file, int64_t row) const {
  RgbImage image(height, width);
  const int64_t area = height * width;
  const std::string values =
      file.copy_of(bytes.view().substr(row * (prefix_bytes + 3 * area) + prefix_bytes, 3 * area));
  const int64_t step = order == PixelOrder::planes ? 1 : 3;
  for (int64_t channel = 0; channel < 3; ++channel) {
    const int64_t first = order == PixelOrder::planes ? channel * area
                          : order == PixelOrder::bgr  ? 2 - channel
                                                      : channel;
    uint8_t* pixels = &image.pixels[channel];
    for (int64_t i = 0; i < area; ++i) pixels[3 * i] = values[first + i * step];
  }
  return image;
}

std::string row_id(const fs::path& file, int64_t row) {
  return fmt::format("{}/{:07}", file.stem().string(), row);
}

std::vector<SourceImage> row_images(const fs::path& name, const ArrayFile& file, PixelRows rows) {
  const auto shared = std::make_shared<const std::pair<PixelRows, ArrayFile>>(std::move(rows), file);
  std::vector<SourceImage> images;
  for (int64_t row = 0; row < shared->first.count; ++row)
    images.push_back({row_id(name, row), [shared, row] { return shared->first.image(shared->second, row); }});
  return images;
}

void add_labelled_images(std::vector<SourceImage> images, const std::vector<int64_t>& labels,
                         const std::map<int64_t, std::string>& class_ids, const std::string& split,
                         Dataset& dataset) {
  if (images.empty() || labels.size() != images.size())
    throw InputError("there are {} labels for {} images", labels.size(), images.size());
  for (size_t i = 0; i < images.size(); ++i) {
    const auto id = class_ids.find(labels[i]);
    if (id == class_ids.end()) throw InputError("no class name goes with the label {}", labels[i]);
    dataset.add(id->second, split, std::move(images[i]));
  }
}

std::map<int64_t, std::string> numbered_classes(const std::vector<int64_t>& labels,
                                                const std::string& split) {
  std::map<int64_t, std::string> ids;
  for (const int64_t label : std::set(labels.begin(), labels.end()))
    ids[label] = fmt::format("{}-{:03}", split.empty() ? "class" : split, label);
  return ids;
}

std::map<int64_t, std::string> by_position(const std::vector<std::string>& names) {
  std::map<int64_t, std::string> numbered;
  for (const auto& name : names) numbered.emplace(numbered.size(), name);
  return numbered;
}

}  // namespace kshot
