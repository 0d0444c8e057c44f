#pragma once

#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "core/hash.hpp"
#include "formats/shared_bytes.hpp"

namespace kshot {

/// Little-endian numbers, spelled as in NumPy: 'f' float, 'i' signed, 'u' unsigned, 'b' boolean; and 'B' for
/// bfloat16.
struct ElementType {
  char kind = 'u';
  int bytes = 1;

  bool operator==(const ElementType&) const = default;
};

constexpr ElementType float16_elements{'f', 2};
constexpr ElementType bfloat16_elements{'B', 2};
template <class T>
constexpr ElementType elements_of{"uif"[int{std::is_signed_v<T>} + int{std::is_floating_point_v<T>}],
                                  sizeof(T)};

using ArrayShape = std::vector<int64_t>;

/// Throws an InputError for a negative or impossibly large shape.
int64_t element_count(const ArrayShape& shape);

/// Numbers in row-major order. The bytes need not be aligned.
struct NdArray {
  ElementType type;
  ArrayShape shape;
  SharedBytes data;

  /// A copy of the elements, converted to T: float, int32_t or int64_t.
  template <class T>
  std::vector<T> values() const;
};

/// Copies out of `storage` the array that starts at the element `offset` and has these strides, in elements.
/// One that is already in row-major order shares the storage instead.
NdArray strided_array(ElementType type, const ArrayShape& shape, const ArrayShape& strides, int64_t offset,
                      const SharedBytes& storage);

}  // namespace kshot
