#include "formats/safetensors.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "formats/json.hpp"
#include "formats/nd_array.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

constexpr const char* safetensors_metadata = "__metadata__";

uint64_t safetensors_element_bytes(const std::string& type) {
  static const std::map<std::string, uint64_t> sizes{
      {"BOOL", 1}, {"U8", 1},  {"I8", 1},  {"I16", 2}, {"U16", 2}, {"F16", 2}, {"BF16", 2},
      {"I32", 4},  {"U32", 4}, {"F32", 4}, {"I64", 8}, {"U64", 8}, {"F64", 8}};
  const auto found = sizes.find(type);
  if (found == sizes.end()) throw std::runtime_error("it has the unknown element type " + type);
  return found->second;
}

/// The library would round any other number.
std::vector<int64_t> safetensors_counts(const nlohmann::json& list) {
  if (!std::ranges::all_of(list, &nlohmann::json::is_number_unsigned))
    throw std::runtime_error("a shape or an offset is not a whole number");
  return list.get<std::vector<int64_t>>();
}

SafeTensor read_safetensors_entry(const std::string& name, const nlohmann::json& entry,
                                  std::string_view data) {
  SafeTensor tensor{entry.at("dtype").get<std::string>(), safetensors_counts(entry.at("shape")), {}};
  const std::vector<int64_t> offsets = safetensors_counts(entry.at("data_offsets"));
  if (offsets.size() != 2) throw std::runtime_error(name + " has no start and end");
  const uint64_t begin = offsets[0];
  const uint64_t end = offsets[1];
  if (begin > end || end > data.size()) throw std::runtime_error("it ends before " + name + " does");
  const uint64_t size = safetensors_element_bytes(tensor.type) * element_count(tensor.shape);
  if (size != end - begin) throw std::runtime_error("the shape of " + name + " doesn't fit its bytes");
  tensor.bytes = data.substr(begin, size);
  return tensor;
}

}  // namespace

Safetensors decode_safetensors(std::string_view bytes, const std::string& source) {
  Safetensors contents;
  uint64_t header_size = 0;
  try {
    if (bytes.size() < sizeof(header_size)) throw std::runtime_error("it has no header");
    std::memcpy(&header_size, bytes.data(), sizeof(header_size));
    const std::string_view rest = bytes.substr(sizeof(header_size));
    if (header_size > rest.size()) throw std::runtime_error("it ends before its header does");
    const auto header = parse_json(rest.substr(0, header_size));
    for (const auto& [name, entry] : header.get_ref<const nlohmann::json::object_t&>()) {
      if (name == safetensors_metadata) {
        entry.get_to(contents.metadata);
      } else {
        contents.tensors.emplace(name, read_safetensors_entry(name, entry, rest.substr(header_size)));
      }
    }
    size_t total = 0;
    for (const auto& entry : contents.tensors) total += entry.second.bytes.size();
    if (total > rest.size() - header_size) throw std::runtime_error("its tensors overlap");
  } catch (const std::exception& error) {
    throw InputError("{} is damaged, or not a safetensors file: {}", source, error.what());
  }
  return contents;
}

std::string encode_safetensors(const Safetensors& contents) {
  const auto& [tensors, metadata] = contents;
  nlohmann::json header{{safetensors_metadata, metadata}};
  size_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    header[name] = {{"dtype", tensor.type},
                    {"shape", tensor.shape},
                    {"data_offsets", {offset, offset + tensor.bytes.size()}}};
    offset += tensor.bytes.size();
  }
  std::string text = header.dump();
  // Padding keeps the data aligned.
  const uint64_t header_size = (text.size() + 7) / 8 * 8;
  text.resize(header_size, ' ');

  std::string bytes(reinterpret_cast<const char*>(&header_size), sizeof(header_size));
  bytes.reserve(bytes.size() + text.size() + offset);
  bytes += text;
  for (const auto& entry : tensors) bytes += entry.second.bytes;
  return bytes;
}

}  // namespace kshot
