#include "formats/state_dict.hpp"

#include <set>

#include "core/files.hpp"
#include "formats/archive.hpp"
#include "formats/pickle.hpp"
#include "formats/problems.hpp"
#include "formats/text.hpp"

namespace kshot {
namespace {

using Storages = std::map<std::string, SharedBytes>;

bool is_dict(const PickleValue* value) {
  return value != nullptr && std::holds_alternative<PickleValue::Dict>(value->content);
}

/// Names the tensors of dictionaries within dictionaries as PyTorch names those of modules:
/// "net.conv1.weight".
class TensorCollector {
 public:
  TensorCollector(const PickleValue& dict, const Storages& storages) : storages_(storages) {
    add(dict, "", 0);
  }

  NamedArrays arrays;

 private:
  void add(const PickleValue& dict, const std::string& prefix, int depth) {
    constexpr int most_depth = 3;
    constexpr size_t longest_key = 1000;
    // A dictionary may hold itself, or the same dictionary many times.
    if (depth > most_depth || !seen_.insert(&dict).second) return;
    for (const auto& [key, value] : dict.dict()) {
      if (!std::holds_alternative<SharedBytes>(key->content) || key->text().size() > longest_key) continue;
      const std::string name = prefix + std::string(key->text());
      if (is_dict(value)) add(*value, name + '.', depth + 1);
      const PickledTensor* tensor = value->tensor();
      if (tensor == nullptr) continue;
      const auto storage = storages_.find(tensor->storage);
      if (storage == storages_.end()) throw InputError("the numbers of '{}' are missing", name);
      arrays[name] =
          strided_array(tensor->type, tensor->shape, tensor->strides, tensor->offset, storage->second);
    }
  }

  const Storages& storages_;
  std::set<const PickleValue*> seen_;
};

NamedArrays tensors_in(const Pickle& pickle, const Storages& storages) {
  const PickleValue& checkpoint = pickle.root();
  for (const PickleValue* weights : {checkpoint.find("state_dict"), checkpoint.find("model_state_dict"),
                                     checkpoint.find("model"), checkpoint.find("params"), &checkpoint}) {
    if (!is_dict(weights)) continue;
    if (NamedArrays arrays = TensorCollector(*weights, storages).arrays; !arrays.empty()) return arrays;
  }
  throw InputError("it has no tensors outside Python objects; save the model's state_dict()");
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
    if (!types.contains(key)) throw InputError("it is damaged, or has a tensor of an unknown type");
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
