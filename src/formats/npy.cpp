#include "formats/npy.hpp"

#include <bit>

#include "formats/archive.hpp"
#include "formats/byte_reader.hpp"
#include "formats/problems.hpp"
#include "formats/text.hpp"

namespace kshot {
namespace {

std::optional<ElementType> numpy_number_type(std::string_view code) {
  if (code.starts_with('<') || code.starts_with('|')) code.remove_prefix(1);
  if (code.find_first_of("fiub") != 0) return std::nullopt;
  const unsigned bytes = number_in<unsigned>(code.substr(1)).value_or(0);
  if (!std::has_single_bit(bytes) || bytes > 8 || code == "f1") return std::nullopt;
  return ElementType{code[0], static_cast<int>(bytes)};
}

/// The header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }.
class NpyFile {
 public:
  explicit NpyFile(const SharedBytes& bytes) : input_(bytes) {
    refuse_web_page(bytes.view());
    if (input_.take(6).view() != "\x93NUMPY") throw InputError("it is not a NumPy file");
    const bool short_header = input_.take(2).view()[0] == 1;
    header_ = input_.take(short_header ? input_.little_endian<uint16_t>() : input_.little_endian<uint32_t>())
                  .view();
  }

  std::string_view type() const { return between("'descr': '", '\''); }

  NdArray array() const {
    return numpy_numbers(type(), shape(), between("'fortran_order': ", ',') == "True", input_.rest());
  }

  std::vector<std::string> strings() const {
    if (type().ends_with('O')) throw InputError("it has pickled objects; save them with .astype(str)");
    if (shape().size() != 1) throw InputError("it has names of the shape {}, and not a list", shape());
    std::vector<std::string> strings;
    const bool is_unicode = type().starts_with("<U");
    if (!is_unicode && !type().starts_with("|S")) {
      for (const int64_t number : array().values<int64_t>()) strings.push_back(std::to_string(number));
      return strings;
    }
    const size_t width = std::max<size_t>(1, number_in<uint16_t>(type().substr(2)).value_or(0));
    ByteReader cells = input_;
    for (int64_t left = element_count(shape()); left > 0; --left) {
      std::u32string letters;
      while (is_unicode && letters.size() < width)
        letters += static_cast<char32_t>(cells.little_endian<uint32_t>());
      const std::string padded = is_unicode ? utf8_of(letters) : std::string(cells.take(width).view());
      strings.push_back(padded.substr(0, padded.find('\0')));
    }
    return strings;
  }

 private:
  ArrayShape shape() const {
    ArrayShape shape;
    for (const auto length : pieces_of(between("'shape': (", ')'), ", L")) {
      shape.push_back(number_in<int64_t>(length).value_or(-1));
    }
    return shape;
  }

  std::string_view between(std::string_view before, char after) const {
    const size_t start = header_.find(before);
    if (start == std::string_view::npos) throw InputError("it is not a plain NumPy array");
    const std::string_view rest = header_.substr(start + before.size());
    return rest.substr(0, rest.find(after));
  }

  ByteReader input_;
  std::string_view header_;
};

}  // namespace

NdArray numpy_numbers(std::string_view type, const ArrayShape& shape, bool fortran_order,
                      const SharedBytes& data) {
  const std::optional<ElementType> elements = numpy_number_type(type);
  if (!elements) throw InputError("it has an array of type '{}', not of little-endian numbers", type);
  const SharedBytes own = data.slice(0, element_count(shape) * elements->bytes);
  if (!fortran_order) return {*elements, shape, own};
  ArrayShape strides(shape.size(), 1);
  for (size_t axis = 1; axis < shape.size(); ++axis) strides[axis] = strides[axis - 1] * shape[axis - 1];
  return strided_array(*elements, shape, strides, 0, own);
}

NdArray parse_npy(const SharedBytes& bytes) { return NpyFile(bytes).array(); }

std::vector<std::string> parse_npy_strings(const SharedBytes& bytes) { return NpyFile(bytes).strings(); }

NamedArrays read_npz(const std::filesystem::path& path) {
  const SharedBytes whole = SharedBytes::mapped(path);
  return reading(path, [&] {
    refuse_web_page(whole.view());
    NamedArrays arrays;
    for (const auto& [name, bytes] : read_archive(path)) {
      const NpyFile file(bytes);
      if (file.type().find_first_of("OSU") == std::string_view::npos) {
        arrays[std::filesystem::path(name).replace_extension()] = file.array();
      }
    }
    return arrays;
  });
}

}  // namespace kshot
