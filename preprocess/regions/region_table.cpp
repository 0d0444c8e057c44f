#include <cmath>

#include <openssl/evp.h>

#include "formats/archive.hpp"
#include "formats/csv.hpp"
#include "formats/nd_array.hpp"
#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "preprocess/regions/region_files.hpp"

namespace kshot {
namespace {

using RegionColumns = std::vector<std::string>;

const RegionColumns bottom_up_columns{"image_id", "image_w", "image_h", "num_boxes", "boxes", "features"};
const RegionColumns lxmert_columns{"image_id", "image_h",    "image_w",   "objects_id", "objects_conf",
                                   "attrs_id", "attrs_conf", "num_boxes", "boxes",      "features"};

/// A row without boxes ends in empty cells, but has at least this many others. A title has fewer.
constexpr size_t fewest_region_cells = 4;

/// Nothing, unless the cells are headings.
RegionColumns region_headings(std::vector<std::string> cells) {
  for (auto& cell : cells) {
    cell = plain_heading(cell);
    if (cell.starts_with("img_")) cell.replace(0, 3, "image");
  }
  const auto is_there = [&](const std::string& name) { return std::ranges::count(cells, name) == 1; };
  return std::ranges::all_of(bottom_up_columns, is_there) ? cells : RegionColumns{};
}

RegionColumns region_columns(std::span<const std::string_view> lines) {
  constexpr size_t lines_to_try = 100;
  for (const std::string_view line : lines.first(std::min(lines_to_try, lines.size()))) {
    const std::vector<std::string> cells = cells_of(line);
    if (RegionColumns headings = region_headings(cells); !headings.empty()) return headings;
    if (cells.size() < 2 || !number_in<double>(cells[1])) continue;
    if (cells.size() == bottom_up_columns.size()) return bottom_up_columns;
    if (cells.size() == lxmert_columns.size()) return lxmert_columns;
  }
  throw InputError("its rows have neither bottom-up attention's 6 tab-separated columns ({}) nor LXMERT's 10",
                   first_few(bottom_up_columns));
}

class RegionRow {
 public:
  RegionRow(std::string_view line, const RegionColumns& columns) : cells_(cells_of(line)), columns_(columns) {
    if (cells_.size() > columns.size())
      throw InputError("it has {} cells, not {}", cells_.size(), columns.size());
    cells_.resize(columns.size());
  }

  bool has(std::string_view column) const { return std::ranges::find(columns_, column) != columns_.end(); }

  int32_t whole_number(std::string_view column) const {
    const double value = number_in<double>(cell(column)).value_or(-1);
    if (value < 0 || value > 1e9 || value != std::floor(value)) {
      throw InputError("{} is '{:.40}', not a whole number", column, cell(column));
    }
    return static_cast<int32_t>(value);
  }

  /// The column's base64 text as values of type Stored, converted to T.
  template <class T, class Stored = T>
  std::vector<T> numbers(std::string_view column) const {
    std::string_view text = cell(column);
    // Python 3's csv module writes bytes as b'...'.
    if (text.size() >= 3 && text.starts_with("b'") && text.ends_with('\''))
      text = text.substr(2, text.size() - 3);
    std::string bytes(text.size() / 4 * 3 + 3, '\0');
    const int64_t padded =
        EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                        reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
    const int64_t size = padded - int{text.ends_with('=')} - int{text.ends_with("==")};
    if (size < 0 || size % sizeof(Stored) != 0) {
      throw InputError("its {} are cut short or are not base64 numbers of {} bytes", column, sizeof(Stored));
    }
    bytes.resize(size);
    const NdArray array{elements_of<Stored>, {size / int64_t{sizeof(Stored)}}, SharedBytes(std::move(bytes))};
    return array.values<T>();
  }

 private:
  const std::string& cell(std::string_view column) const {
    return cells_.at(std::ranges::find(columns_, column) - columns_.begin());
  }

  std::vector<std::string> cells_;
  const RegionColumns& columns_;
};

SavedRegions read_region_row(const RegionRow& row) {
  SavedRegions saved{.height = row.whole_number("image_h"),
                     .width = row.whole_number("image_w"),
                     .boxes = row.numbers<float>("boxes"),
                     .features = row.numbers<float>("features")};
  const int64_t count = row.whole_number("num_boxes");
  const auto require = [&](bool fits, std::string_view column, size_t values) {
    if (!fits) throw InputError("num_boxes is {}, but its {} are {} numbers", count, column, values);
  };
  require(std::ssize(saved.boxes) == 4 * count, "boxes", saved.boxes.size());
  require(std::ssize(saved.features) == count * std::max<int64_t>(1, saved.feature_size()), "features",
          saved.features.size());
  if (row.has("objects_id") && row.has("objects_conf")) {
    saved.labels = row.numbers<int32_t, int64_t>("objects_id");
    saved.scores = row.numbers<float>("objects_conf");
    require(std::ssize(saved.labels) == count, "objects_id", saved.labels.size());
    require(std::ssize(saved.scores) == count, "objects_conf", saved.scores.size());
  }
  return saved;
}

/// The file may be far larger than memory, so the lines stay where they are.
std::vector<std::string_view> mapped_lines(const SharedBytes& file) {
  std::string_view rest = without_byte_order_mark(file.view());
  refuse_web_page(rest);
  if (is_compressed_or_zip(rest))
    throw InputError(
        "it is compressed; give --from a plain table, a folder of .npz files, or a zip or tar file of "
        "either");
  constexpr size_t longest_line = 64U << 20U;
  const char ending = rest.substr(0, longest_line).find('\n') == std::string_view::npos ? '\r' : '\n';
  std::vector<std::string_view> lines;
  while (!rest.empty()) {
    const std::string_view reach = rest.substr(0, longest_line + 1);
    lines.push_back(reach.substr(0, reach.find(ending)));
    if (lines.back().size() > longest_line) throw InputError("line {} has over 64 MiB", lines.size());
    rest.remove_prefix(std::min(rest.size(), lines.back().size() + 1));
    if (lines.back().ends_with('\r')) lines.back().remove_suffix(1);
  }
  return lines;
}

}  // namespace

std::vector<RegionRecord> list_region_table(const std::filesystem::path& path) {
  const SharedBytes file = SharedBytes::mapped(path);
  const auto lines = reading(path, [&] { return mapped_lines(file); });
  const auto columns = std::make_shared<RegionColumns>(reading(path, [&] { return region_columns(lines); }));
  const size_t id_column = std::ranges::find(*columns, "image_id") - columns->begin();
  constexpr size_t start_of_row = 4096;

  std::vector<RegionRecord> records;
  for (size_t i = 0; i < lines.size(); ++i) {
    const auto cells =
        cells_of(id_column < fewest_region_cells ? lines[i].substr(0, start_of_row) : lines[i]);
    if (cells.size() < std::max(fewest_region_cells, id_column + 1) || !region_headings(cells).empty())
      continue;
    records.push_back({cells[id_column], fmt::format("{}, line {}", path.string(), i + 1),
                       [file, columns, line = lines[i]] { return read_region_row({line, *columns}); }});
  }
  return records;
}

}  // namespace kshot
