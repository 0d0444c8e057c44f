#include "kshot/formats/state_dict.hpp"

#include "kshot/core/files.hpp"
#include "kshot/formats/archive.hpp"
#include "kshot/formats/pickle.hpp"
#include "kshot/formats/problems.hpp"
#include "kshot/formats/text.hpp"

namespace kshot {
namespace {

using Storages = std::map<std::string, SharedBytes>;

const PickleValue& weights_in(const Pickle& pickle) {
  const PickleValue& checkpoint = pickle.root();
  for (const auto* key : {"state_dict", "model_state_dict", "model", "params"}) {
    const PickleValue* inner = checkpoint.find(key);
    if (inner != nullptr && std::holds_alternative<PickleValue::Dict>(inner->content)) return *inner;
  }
  return checkpoint;
}

NamedArrays tensors_in(const Pickle& pickle, const Storages& storages) {
  NamedArrays arrays;
  for (const auto& [name, value] : weights_in(pickle).dict()) {
    const PickledTensor* tensor = value->tensor();
    if (tensor == nullptr) continue;
    const auto storage = storages.find(tensor->storage);
    if (storage == storages.end()) throw InputError("the numbers of '{}' are missing", name->text());
    arrays[std::string(name->text())] =
        strided_array(tensor->type, tensor->shape, tensor->strides, tensor->offset, storage->second);
  }
  if (arrays.empty()) throw InputError("it has no tensors; save the model's state_dict()");
  return arrays;
}

/// One folder holds data.pkl, and each storage as data/<key>.
NamedArrays read_zip_checkpoint(const fs::path& path) {
  Storages members;
  for (const auto& [name, bytes] : read_archive(path)) members[fs::path(name).filename()] = bytes;
  if (!members.contains("data.pkl")) throw InputError("it is a zip file that torch.save did not write");
  ByteReader input(members["data.pkl"]);
  return tensors_in(Pickle(input), members);
}

/// Pickles of a signature, a version, the system, the object and the storages' keys; then each storage, after
/// its number of elements.
NamedArrays read_older_checkpoint(ByteReader input) {
  const Pickle signature(input);
  if (!std::holds_alternative<SharedBytes>(signature.root().content))
    throw InputError("torch.save did not write it");
  const Pickle version(input);
  const Pickle system(input);
  const Pickle object(input);
  const Pickle keys(input);
  const std::map<std::string, ElementType> types = object.storage_types();
  Storages storages;
  for (const auto& key : keys.root().texts()) {
    if (!types.contains(key)) throw InputError("it is damaged");
    storages[key] = input.take(input.little_endian<uint64_t>() * types.at(key).bytes);
  }
  return tensors_in(object, storages);
}

}  // namespace

NamedArrays arrays_of(const Safetensors& contents) {
  NamedArrays arrays;
  for (const auto& [name, tensor] : contents.tensors) {
    ElementType type{lower_case(tensor.type)[0], number_in<int>(tensor.type.substr(1)).value_or(0) / 8};
    if (tensor.type == "BF16") type = bfloat16_elements;
    if (tensor.type == "BOOL") type = {'b', 1};
    arrays[name] = {type, tensor.shape, SharedBytes(std::string(tensor.bytes))};
  }
  return arrays;
}

NamedArrays read_state_dict(const fs::path& path) {
  const SharedBytes bytes = SharedBytes::mapped(path);
  if (bytes.size() > 8 && bytes.view()[8] == '{')
    return arrays_of(decode_safetensors(bytes.view(), path.string()));
  return reading(path, [&] {
    return is_compressed_or_zip(bytes.view()) ? read_zip_checkpoint(path)
                                              : read_older_checkpoint(ByteReader(bytes));
  });
}

}  // namespace kshot
