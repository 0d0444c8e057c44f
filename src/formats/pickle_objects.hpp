#pragma once

#include <deque>
#include <string_view>

#include "formats/pickle.hpp"

namespace kshot {

inline bool is_unread(const PickleValue* value) {
  return std::holds_alternative<PickleValue::Unread>(value->content);
}

/// Stands in for the Python code that a pickle names. Whatever needs a name that it doesn't know is Unread.
class PickleObjects {
 public:
  PickleObjects(std::deque<PickleValue>& values, size_t pickle_bytes)
      : values_(values), allowance_(8 * pickle_bytes) {}

  template <class T>
  PickleValue* make(T content) {
    return &values_.emplace_back(PickleValue{std::move(content)});
  }

  PickleValue* look_up(std::string_view module, std::string_view name);
  PickleValue* call(PickleValue& function, const PickleValue& arguments);
  void set_state(PickleValue& object, const PickleValue& state);
  /// The whole of the PyTorch storage that a persistent id refers to.
  PickleValue* storage(const PickleValue& id);

 private:
  PickleValue* numpy_array(const PickleValue& type, const ArrayShape& shape, bool fortran_order,
                           const PickleValue& data);
  PickleValue* numpy_scalar(const PickleValue& type, const PickleValue& data);
  void charge_for(const PickleValue& arguments);

  std::deque<PickleValue>& values_;
  size_t allowance_;
};

}  // namespace kshot
