#include "formats/nd_array.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include <fmt/ranges.h>

#include "kshot/core/error.hpp"

namespace kshot {
namespace {

float from_float16(uint16_t bits) {
  const unsigned exponent = (bits >> 10U) & 0x1fU;
  const auto fraction = static_cast<float>(bits & 0x3ffU);
  float size = std::ldexp(1024 + fraction, static_cast<int>(exponent) - 25);
  if (exponent == 0) size = std::ldexp(fraction, -24);
  if (exponent == 0x1f) size = fraction == 0 ? std::numeric_limits<float>::infinity() : std::nanf("");
  return bits >= 0x8000 ? -size : size;
}

float from_bfloat16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16U); }

template <class T, class Number>
T exactly_as(Number number) {
  bool fits = true;
  if constexpr (std::is_integral_v<T> && std::is_integral_v<Number>) {
    fits = std::in_range<T>(number);
  } else if constexpr (std::is_integral_v<T>) {
    fits = number == std::floor(number) && std::abs(number) < std::ldexp(1, std::numeric_limits<T>::digits);
  }
  if (!fits) throw InputError("it has {} where a whole number of {} bits should be", number, 8 * sizeof(T));
  return static_cast<T>(number);
}

template <class T, class Stored, class Decode = std::identity>
std::vector<T> converted(std::string_view bytes, Decode decode = {}) {
  std::vector<T> values(bytes.size() / sizeof(Stored));
  for (size_t i = 0; i < values.size(); ++i) {
    Stored stored;
    std::memcpy(&stored, &bytes[i * sizeof(Stored)], sizeof(Stored));
    values[i] = exactly_as<T>(+decode(stored));
  }
  return values;
}

bool is_row_major(const ArrayShape& shape, const ArrayShape& strides) {
  int64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0; expected *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
  }
  return true;
}

}  // namespace

int64_t element_count(const ArrayShape& shape) {
  constexpr int64_t most = int64_t{1} << 48U;
  constexpr size_t most_axes = 64;
  if (shape.size() > most_axes) throw InputError("no array has {} axes", shape.size());
  // An empty array's other axes are checked too, since strides are their products.
  int64_t count = 1;
  for (const int64_t length : shape) {
    if (length < 0 || length > most / count) throw InputError("no array has the shape {}", shape);
    count *= std::max<int64_t>(length, 1);
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : count;
}

template <class T>
std::vector<T> NdArray::values() const {
  const std::string_view bytes = data.view();
  if (type == elements_of<float>) return converted<T, float>(bytes);
  if (type == elements_of<double>) return converted<T, double>(bytes);
  if (type == float16_elements) return converted<T, uint16_t>(bytes, from_float16);
  if (type == bfloat16_elements) return converted<T, uint16_t>(bytes, from_bfloat16);
  if (type == elements_of<int8_t>) return converted<T, int8_t>(bytes);
  if (type == elements_of<int16_t>) return converted<T, int16_t>(bytes);
  if (type == elements_of<int32_t>) return converted<T, int32_t>(bytes);
  if (type.bytes == 1) return converted<T, uint8_t>(bytes);
  if (type.bytes == 2) return converted<T, uint16_t>(bytes);
  if (type.bytes == 4) return converted<T, uint32_t>(bytes);
  return converted<T, int64_t>(bytes);
}

template std::vector<float> NdArray::values() const;
template std::vector<int32_t> NdArray::values() const;
template std::vector<int64_t> NdArray::values() const;

NdArray strided_array(ElementType type, const ArrayShape& shape, const ArrayShape& strides, int64_t offset,
                      const SharedBytes& storage) {
  if (strides.size() != shape.size())
    throw InputError("the strides {} don't fit the shape {}", strides, shape);
  const size_t count = element_count(shape);
  const size_t width = type.bytes;
  if (count == 0) return {type, shape, {}};
  if (is_row_major(shape, strides)) return {type, shape, storage.slice(offset * width, count * width)};
  // A stride of 0 repeats numbers, as in a tensor that expand() made.
  constexpr size_t most_repeated_bytes = 1U << 20U;
  if (count * width > storage.size() + most_repeated_bytes)
    throw InputError("it has a tensor of the shape {} in only {} bytes", shape, storage.size());
  std::string bytes;
  for (size_t i = 0; i < count; ++i) {
    size_t position = offset;
    for (size_t axis = shape.size(), rest = i; axis-- > 0; rest /= shape[axis]) {
      position += rest % shape[axis] * strides[axis];
    }
    bytes += storage.slice(position * width, width).view();
  }
  return {type, shape, SharedBytes(std::move(bytes))};
}

}  // namespace kshot
