#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "formats/nd_array.hpp"

namespace kshot {

using NamedArrays = std::map<std::string, NdArray>;

/// An array of numbers as NumPy stores it, where `type` is a code such as "<f4".
NdArray numpy_numbers(std::string_view type, const ArrayShape& shape, bool fortran_order,
                      const SharedBytes& data);

/// The array in the bytes of an .npy file. Its InputErrors don't name the file.
NdArray parse_npy(const SharedBytes& bytes);

/// The same for a list of strings, or of whole numbers as their digits.
std::vector<std::string> parse_npy_strings(const SharedBytes& bytes);

/// The arrays of numbers in an .npz file, in memory. Those of strings and of pickled objects are left out.
NamedArrays read_npz(const std::filesystem::path& path);

}  // namespace kshot
