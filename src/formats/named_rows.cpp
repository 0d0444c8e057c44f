#include "formats/named_rows.hpp"

#include <algorithm>
#include <cmath>

#include "formats/archive.hpp"
#include "formats/hdf5.hpp"
#include "formats/npy.hpp"
#include "formats/problems.hpp"
#include "formats/text.hpp"

namespace kshot {
namespace {

const SharedBytes& npz_member(const std::map<std::string, SharedBytes>& members, const std::string& name) {
  if (const auto found = members.find(name + ".npy"); found != members.end()) return found->second;
  std::vector<std::string> others;
  for (const auto& member : members) others.push_back(std::filesystem::path(member.first).stem());
  throw InputError("it has no array '{}', only {}", name, first_few(others));
}

}  // namespace

NamedRows::NamedRows(const std::filesystem::path& path, const std::string& matrix, const std::string& names)
    : path_(path) {
  const std::string extension = lower_case(path.extension().string());
  if (extension == ".npz") {
    reading(path, [&] {
      const auto members = read_archive(path);
      matrix_ = parse_npy(npz_member(members, matrix));
      names_ = parse_npy_strings(npz_member(members, names));
    });
  } else if (extension == ".h5" || extension == ".hdf5") {
    matrix_ = read_hdf5_numbers(path, matrix);
    names_ = read_hdf5_strings(path, names);
  } else {
    throw InputError("{} must be an .npz or .h5 file with the arrays '{}' and '{}'", path.string(), matrix,
                     names);
  }
  if (matrix_.shape.size() != 2 || matrix_.shape[0] != std::ssize(names_) || columns() == 0) {
    throw InputError("in {}, '{}' has the shape {}, but needs one row of numbers for each of the {} '{}'",
                     path.string(), matrix, matrix_.shape, names_.size(), names);
  }
}

void NamedRows::append_row(int64_t row, std::vector<float>& values) const {
  const int64_t bytes = columns() * matrix_.type.bytes;
  const auto own = NdArray{matrix_.type, {columns()}, matrix_.data.slice(row * bytes, bytes)}.values<float>();
  if (!std::ranges::all_of(own, [](float value) { return std::isfinite(value); }))
    throw InputError("in {}, the row of '{}' has a value that is not finite", path_.string(), names_[row]);
  values.insert(values.end(), own.begin(), own.end());
}

}  // namespace kshot
