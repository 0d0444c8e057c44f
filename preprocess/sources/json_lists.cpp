#include "formats/json.hpp"
#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "preprocess/sources/image_lists.hpp"

namespace kshot {
namespace {

/// Chen et al.'s form. Labels count through the names of all splits.
ImageList images_with_labels(const nlohmann::json& list, const std::string& split, const std::string& file) {
  const auto names = list.at("label_names").get<std::vector<std::string>>();
  const auto images = list.at("image_names").get<std::vector<std::string>>();
  const auto labels = list.at("image_labels").get<std::vector<size_t>>();
  if (labels.size() != images.size())
    throw InputError("it has {} labels for {} images", labels.size(), images.size());
  ImageList listed;
  for (size_t i = 0; i < images.size(); ++i) {
    if (labels[i] >= names.size()) throw InputError("no class name goes with the label {}", labels[i]);
    const std::string name(trimmed(names[labels[i]]));
    const std::string id =
        std::ranges::count(names, name, trimmed) > 1 ? fmt::format("{} ({})", name, labels[i]) : name;
    listed.push_back(
        {std::string(trimmed(images[i])), id, split, fmt::format("{} image {}", file, i + 1), name});
  }
  return listed;
}

/// The lists are written on another machine, or from another folder, so leading folders may have to go.
fs::path class_root(std::string root, const fs::path& folder) {
  root = std::string(trimmed(root));
  std::ranges::replace(root, '\\', '/');
  while (root.ends_with('/')) root.pop_back();
  for (std::string rest = root; !rest.empty(); rest.erase(0, std::min(rest.find('/'), rest.size()) + 1)) {
    if (fs::is_directory(folder / rest)) return fs::path(rest).lexically_normal();
  }
  if (fs::is_directory(root)) return fs::absolute(root).lexically_normal();
  throw InputError("there is no folder '{}'; put the list in a folder above the images", root);
}

/// easyfsl's form.
ImageList images_in_roots(const nlohmann::json& list, const std::string& split, const fs::path& path) {
  const auto names = list.at("class_names").get<std::vector<std::string>>();
  const auto roots = list.at("class_roots").get<std::vector<std::string>>();
  if (names.size() != roots.size())
    throw InputError("it has {} names for {} folders", names.size(), roots.size());
  // Omniglot has a character01 in every alphabet.
  std::set<fs::path> last_names;
  for (const auto& root : roots) last_names.insert(class_root(root, path.parent_path()).filename());
  const bool names_clash = last_names.size() < roots.size();
  ImageList listed;
  for (size_t i = 0; i < roots.size(); ++i) {
    const fs::path root = class_root(roots[i], path.parent_path());
    const FileTree tree(path.parent_path() / root);
    if (tree.images.empty()) throw InputError("the folder '{}' has no images", roots[i]);
    for (const auto& image : tree.images)
      listed.push_back({root / image, names_clash ? root : root.filename(), split,
                        fmt::format("{} class {}", path.filename().string(), i + 1), names[i]});
  }
  return listed;
}

}  // namespace

std::optional<ImageList> read_json_list(const fs::path& path, const std::string& split) {
  const std::string text = read_text(path);
  return reading(path, [&]() -> std::optional<ImageList> {
    try {
      const auto list = parse_json(text);
      if (list.contains("class_roots")) return images_in_roots(list, split, path);
      if (list.contains("image_names")) return images_with_labels(list, split, path.filename());
      return std::nullopt;
    } catch (const nlohmann::json::exception& error) {
      throw InputError("{}", cause_of(error));
    }
  });
}

std::optional<std::vector<CsvRow>> read_json_lines(const fs::path& path,
                                                   const std::vector<std::string>& columns) {
  std::vector<CsvRow> rows;
  bool has_classes = false;
  for (const TextLine& line : read_lines(path)) {
    const nlohmann::json object =
        reading(fmt::format("{} line {}", path.string(), line.number), [&] { return parse_json(line.text); });
    std::map<std::string, std::string, std::less<>> fields;
    for (const auto& [key, value] : object.items()) {
      if (value.is_string() || value.is_number())
        fields[plain_heading(key)] = value.is_string() ? value.get<std::string>() : value.dump();
    }
    CsvRow& row = rows.emplace_back(line.number);
    for (const ColumnNames& names : wanted_headings(columns)) {
      const auto name = std::ranges::find_if(names, [&](auto heading) { return fields.contains(heading); });
      row.cells.push_back(name == names.end() ? "" : fields.find(*name)->second);
    }
    has_classes = has_classes || (!row.cells[0].empty() && !row.cells[1].empty());
  }
  return has_classes ? std::optional(std::move(rows)) : std::nullopt;
}

}  // namespace kshot
