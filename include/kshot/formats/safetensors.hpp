#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kshot/core/files.hpp"

namespace kshot {

/// One array of a safetensors file: row-major, little-endian bytes that someone else owns.
struct SafeTensor {
  /// As the format spells it: "F32", "F16", "BF16", "I64" and so on.
  std::string type;
  std::vector<int64_t> shape;
  std::string_view bytes;
};

using SafeTensors = std::map<std::string, SafeTensor>;
using SafeMetadata = std::map<std::string, std::string>;

/// A safetensors file, mapped from disk. Throws an InputError that names the file if it is not one.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(const fs::path& path);

  const SafeTensors& tensors() const { return tensors_; }
  const SafeMetadata& metadata() const { return metadata_; }

 private:
  MappedFile file_;
  SafeTensors tensors_;
  SafeMetadata metadata_;
};

/// The bytes of a safetensors file.
std::string encode_safetensors(const SafeTensors& tensors, const SafeMetadata& metadata);

}  // namespace kshot
