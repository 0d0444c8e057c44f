#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace kshot {

/// One array of a safetensors file: row-major, little-endian bytes that someone else owns.
struct SafeTensor {
  /// As the format spells it: "F32", "F16", "BF16", "I64" and so on.
  std::string type;
  std::vector<int64_t> shape;
  std::string_view bytes;
};

struct Safetensors {
  std::map<std::string, SafeTensor> tensors;
  std::map<std::string, std::string> metadata;
};

/// The tensors point into `bytes`. Throws an InputError that names `source` if the bytes are not such a file.
Safetensors decode_safetensors(std::string_view bytes, const std::string& source);
std::string encode_safetensors(const Safetensors& contents);

}  // namespace kshot
