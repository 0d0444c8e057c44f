#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "formats/byte_reader.hpp"
#include "formats/nd_array.hpp"

namespace kshot {

/// A PyTorch tensor, whose numbers lie outside the pickle. The offset and strides count elements.
struct PickledTensor {
  std::string storage;
  ElementType type;
  int64_t offset = 0;
  ArrayShape shape;
  ArrayShape strides;
};

/// A Python value. Tuples, sets and NumPy arrays of strings or objects are lists; strings and bytes are text;
/// booleans are integers. Asking for the wrong kind throws an InputError.
struct PickleValue {
  using List = std::vector<PickleValue*>;
  using Dict = std::vector<std::pair<PickleValue*, PickleValue*>>;
  /// One of the allowed Python names, or a NumPy type, on the way to a value.
  struct Name {
    std::string text;
  };
  /// An object that only Python code could build. It is refused when its content is asked for.
  struct Unread {
    std::string python_name;
  };

  int64_t integer() const;
  std::string_view text() const;
  const List& list() const;
  const Dict& dict() const;
  const NdArray& array() const;
  /// Null if this is not one.
  const PickledTensor* tensor() const;

  /// From a list or an array.
  std::vector<int64_t> integers() const;
  std::vector<std::string> texts() const;

  const PickleValue& operator[](size_t index) const;
  /// Null if this dict has no such key.
  const PickleValue* find(std::string_view key) const;
  const PickleValue& at(std::string_view key) const;

  std::variant<std::monostate, int64_t, double, SharedBytes, List, Dict, Name, Unread,
               std::unique_ptr<NdArray>, std::unique_ptr<PickledTensor>>
      content;
};

/// Reads one pickle of any protocol without running any code. It builds plain containers, arrays and tensors,
/// and leaves any other object Unread. Arrays share the input's bytes. Its InputErrors don't name the file.
class Pickle {
 public:
  explicit Pickle(ByteReader& input);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const PickleValue& root() const { return *root_; }
  /// The type of each PyTorch storage that it refers to, by key.
  std::map<std::string, ElementType> storage_types() const;

 private:
  std::deque<PickleValue> values_;
  const PickleValue* root_;
};

}  // namespace kshot
