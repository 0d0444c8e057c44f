#include "formats/pickle_objects.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "formats/npy.hpp"
#include "formats/text.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

const std::map<std::string_view, ElementType> torch_storages{
    {"torch.FloatStorage", elements_of<float>},   {"torch.DoubleStorage", elements_of<double>},
    {"torch.HalfStorage", float16_elements},      {"torch.BFloat16Storage", bfloat16_elements},
    {"torch.LongStorage", elements_of<int64_t>},  {"torch.IntStorage", elements_of<int32_t>},
    {"torch.ShortStorage", elements_of<int16_t>}, {"torch.CharStorage", elements_of<int8_t>},
    {"torch.ByteStorage", elements_of<uint8_t>},  {"torch.BoolStorage", {'b', 1}}};

const std::set<std::string_view> allowed_names{"_codecs.encode",
                                               "builtins.bytes",
                                               "collections.OrderedDict",
                                               "collections.defaultdict",
                                               "numpy.core.multiarray._reconstruct",
                                               "numpy.core.multiarray.scalar",
                                               "numpy.core.numeric._frombuffer",
                                               "numpy.dtype",
                                               "numpy.ndarray",
                                               "torch._utils._rebuild_parameter",
                                               "torch._utils._rebuild_tensor",
                                               "torch._utils._rebuild_tensor_v2"};

const std::string& python_name(const PickleValue& value) {
  const auto* name = std::get_if<PickleValue::Name>(&value.content);
  if (name == nullptr) throw InputError("it has something else where a type or function should be");
  return name->text;
}

/// Before protocol 3, Python 3 writes each byte as the character of that number.
SharedBytes latin1_bytes(std::string_view utf8) {
  std::string bytes;
  bytes.reserve(utf8.size());
  for (size_t i = 0; i < utf8.size(); ++i) {
    unsigned code = static_cast<uint8_t>(utf8[i]);
    if (code >= 0x80 && ++i < utf8.size()) code = (code << 6U) | (static_cast<uint8_t>(utf8[i]) & 0x3fU);
    bytes += static_cast<char>(code);
  }
  return SharedBytes(std::move(bytes));
}

/// One element of an array of bytes ('S') or of UTF-32 ('U'), without its padding.
SharedBytes numpy_string(char kind, std::string_view element) {
  std::string text(element);
  if (kind == 'U') {
    std::u32string code_points(element.size() / 4, 0);
    std::memcpy(code_points.data(), element.data(), code_points.size() * 4);
    text = utf8_of(code_points);
  }
  return SharedBytes(text.substr(0, text.find('\0')));
}

std::unique_ptr<PickledTensor> rebuilt_tensor(const PickleValue& arguments) {
  const PickledTensor* storage = arguments[0].tensor();
  if (storage == nullptr) throw InputError("it has a tensor without storage");
  return std::make_unique<PickledTensor>(PickledTensor{storage->storage, storage->type,
                                                       arguments[1].integer(), arguments[2].integers(),
                                                       arguments[3].integers()});
}

/// Python 2 gives an ordered dictionary its items as a list of pairs.
PickleValue::Dict ordered_items(const PickleValue& arguments) {
  PickleValue::Dict items;
  if (arguments.list().empty()) return items;
  for (const auto* pair : arguments[0].list()) {
    if (pair->list().size() != 2) throw InputError("it has a damaged dictionary");
    items.emplace_back(pair->list()[0], pair->list()[1]);
  }
  return items;
}

size_t length_of(const PickleValue& value) {
  if (const auto* bytes = std::get_if<SharedBytes>(&value.content)) return bytes->size();
  if (const auto* list = std::get_if<PickleValue::List>(&value.content)) return list->size();
  if (const auto* array = std::get_if<std::unique_ptr<NdArray>>(&value.content)) return (*array)->data.size();
  return value.tensor() == nullptr ? 0 : value.tensor()->storage.size();
}

}  // namespace

/// A few bytes can ask for another copy of any earlier value, so a small pickle could fill the memory.
void PickleObjects::charge_for(const PickleValue& arguments) {
  const auto* list = std::get_if<PickleValue::List>(&arguments.content);
  if (list == nullptr) return;
  size_t cost = list->size();
  for (const auto* argument : *list) cost += length_of(*argument);
  if (cost > allowance_) throw InputError("it copies its own values so often that it would fill the memory");
  allowance_ -= cost;
}

PickleValue* PickleObjects::look_up(std::string_view module, std::string_view name) {
  std::string current(module == "__builtin__" ? "builtins" : module);
  if (current.starts_with("numpy._core.")) current.erase(current.find('_'), 1);
  const std::string full_name = fmt::format("{}.{}", current, name);
  if (!allowed_names.contains(full_name) && !torch_storages.contains(full_name))
    return make(PickleValue::Unread{fmt::format("{:.100}.{:.100}", module, name)});
  return make(PickleValue::Name{full_name});
}

PickleValue* PickleObjects::call(PickleValue& function, const PickleValue& arguments) {
  if (is_unread(&function)) return &function;
  charge_for(arguments);
  const std::string& name = python_name(function);
  if (name == "collections.defaultdict") return make(PickleValue::Dict());
  if (const auto unread = std::ranges::find_if(arguments.list(), is_unread); unread != arguments.list().end())
    return *unread;
  if (name == "_codecs.encode") return make(latin1_bytes(arguments[0].text()));
  if (name == "builtins.bytes" && arguments.list().empty()) return make(SharedBytes());
  if (name == "collections.OrderedDict") return make(ordered_items(arguments));
  if (name == "numpy.dtype") return make(PickleValue::Name{std::string(arguments[0].text())});
  if (name.ends_with("._reconstruct")) return make(std::monostate());
  if (name.ends_with(".scalar")) return numpy_scalar(arguments[0], arguments[1]);
  if (name.ends_with("._frombuffer")) {
    return numpy_array(arguments[1], arguments[2].integers(), arguments[3].text() == "F", arguments[0]);
  }
  if (name.ends_with("._rebuild_parameter") && !arguments.list().empty()) return arguments.list()[0];
  if (name.starts_with("torch._utils._rebuild_tensor")) return make(rebuilt_tensor(arguments));
  throw InputError("the pickle calls {}, which is not allowed", name);
}

void PickleObjects::set_state(PickleValue& object, const PickleValue& state) {
  if (is_unread(&object)) return;
  charge_for(state);
  if (std::holds_alternative<PickleValue::Name>(object.content) && state[1].text() == ">") {
    throw InputError("it has big-endian numbers");
  }
  if (std::holds_alternative<std::monostate>(object.content)) {
    object = std::move(*numpy_array(state[2], state[1].integers(), state[3].integer() != 0, state[4]));
  }
}

PickleValue* PickleObjects::storage(const PickleValue& id) {
  charge_for(id);
  if (is_unread(&id[1])) return id.list()[1];
  const auto type = torch_storages.find(python_name(id[1]));
  if (type == torch_storages.end()) throw InputError("it has a tensor of an unknown type");
  if (id.list().size() > 5 && !std::holds_alternative<std::monostate>(id[5].content)) {
    throw InputError("it comes from a very old PyTorch; load it there and save it again");
  }
  return make(std::make_unique<PickledTensor>(PickledTensor{std::string(id[2].text()), type->second}));
}

PickleValue* PickleObjects::numpy_array(const PickleValue& type, const ArrayShape& shape, bool fortran_order,
                                        const PickleValue& data) {
  const std::string& code = python_name(type);
  if (code.starts_with('O')) return make(data.list());
  const std::string_view bytes = data.text();
  if (code.starts_with('S') || code.starts_with('U')) {
    PickleValue::List strings;
    const size_t count = element_count(shape);
    if (count > bytes.size() + 1) throw InputError("it has an array that is cut short");
    for (size_t i = 0; i < count; ++i) {
      strings.push_back(
          make(numpy_string(code[0], bytes.substr(i * (bytes.size() / count), bytes.size() / count))));
    }
    return make(std::move(strings));
  }
  return make(std::make_unique<NdArray>(
      numpy_numbers(code, shape, fortran_order, std::get<SharedBytes>(data.content))));
}

PickleValue* PickleObjects::numpy_scalar(const PickleValue& type, const PickleValue& data) {
  const PickleValue& one = *numpy_array(type, {}, false, data);
  if (std::holds_alternative<PickleValue::List>(one.content))
    return make(SharedBytes(std::string(one[0].text())));
  if (one.array().type.kind == 'f') return make(double{one.array().values<float>()[0]});
  return make(one.integers()[0]);
}

}  // namespace kshot
