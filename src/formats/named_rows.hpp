#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "formats/nd_array.hpp"

namespace kshot {

/// A matrix with a name for each row, from an .npz or an HDF5 file. InputErrors name the file.
class NamedRows {
 public:
  /// `matrix` and `names` are what the file calls its two arrays.
  NamedRows(const std::filesystem::path& path, const std::string& matrix, const std::string& names);

  const std::vector<std::string>& names() const { return names_; }
  int64_t columns() const { return matrix_.shape[1]; }
  /// Appends a row's values. Throws an InputError if one is not finite.
  void append_row(int64_t row, std::vector<float>& values) const;

 private:
  std::filesystem::path path_;
  NdArray matrix_;
  std::vector<std::string> names_;
};

}  // namespace kshot
