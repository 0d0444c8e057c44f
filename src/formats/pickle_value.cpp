#include "formats/pickle.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

template <class T>
const T& expected_content(const PickleValue& value, std::string_view kind) {
  if (const auto* unread = std::get_if<PickleValue::Unread>(&value.content)) {
    throw InputError(
        "the pickle names {}, which is not allowed where {} should be: kshot runs no code from a file; save "
        "it again with only dictionaries, lists, arrays and tensors",
        unread->python_name, kind);
  }
  const T* content = std::get_if<T>(&value.content);
  if (content == nullptr) throw InputError("it has something else where {} should be", kind);
  return *content;
}

}  // namespace

int64_t PickleValue::integer() const { return expected_content<int64_t>(*this, "a whole number"); }
std::string_view PickleValue::text() const { return expected_content<SharedBytes>(*this, "a string").view(); }
const PickleValue::List& PickleValue::list() const { return expected_content<List>(*this, "a list"); }
const PickleValue::Dict& PickleValue::dict() const { return expected_content<Dict>(*this, "a dictionary"); }
const NdArray& PickleValue::array() const {
  return *expected_content<std::unique_ptr<NdArray>>(*this, "an array");
}

const PickledTensor* PickleValue::tensor() const {
  const auto* tensor = std::get_if<std::unique_ptr<PickledTensor>>(&content);
  return tensor == nullptr ? nullptr : tensor->get();
}

std::vector<int64_t> PickleValue::integers() const {
  if (!std::holds_alternative<List>(content)) return array().values<int64_t>();
  std::vector<int64_t> numbers;
  for (const auto* item : list()) numbers.push_back(item->integer());
  return numbers;
}

std::vector<std::string> PickleValue::texts() const {
  std::vector<std::string> strings;
  for (const auto* item : list()) strings.emplace_back(item->text());
  return strings;
}

const PickleValue& PickleValue::operator[](size_t index) const {
  if (index >= list().size()) throw InputError("it has a list that is too short");
  return *list()[index];
}

const PickleValue* PickleValue::find(std::string_view key) const {
  for (const auto& [name, value] : dict()) {
    if (std::holds_alternative<SharedBytes>(name->content) && name->text() == key) return value;
  }
  return nullptr;
}

const PickleValue& PickleValue::at(std::string_view key) const {
  const PickleValue* value = find(key);
  if (value == nullptr) throw InputError("it has no '{}'", key);
  return *value;
}

}  // namespace kshot
