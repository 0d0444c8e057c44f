#include <algorithm>

#include "image_files.hpp"
#include "kshot/formats/problems.hpp"
#include "kshot/formats/text.hpp"
#include "source_forms.hpp"

namespace kshot {
namespace {

/// How many folders deep most images lie. That level has the classes, unless all its folders have one name,
/// as in <class>/images/*.
size_t class_depth(const std::vector<std::string>& images) {
  std::map<size_t, int64_t> counts{{0, 0}};
  for (const auto& id : images) ++counts[std::ranges::count(id, '/')];
  const size_t depth =
      std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
  if (depth < 2) return depth;
  std::set<std::string_view> names;
  std::set<std::string_view> parents;
  for (const auto& id : images) {
    const auto parts = pieces_of(id, "/");
    if (parts.size() <= depth) continue;
    names.insert(parts[depth - 1]);
    parents.insert(parts[depth - 2]);
  }
  return names.size() == 1 && parents.size() > 1 ? depth - 1 : depth;
}

/// The split that the nearest of these folders is named after.
std::string split_of_folders(std::string own, std::span<const std::string_view> folders) {
  for (const auto folder : folders) {
    if (!split_named(folder).empty()) own = split_named(folder);
  }
  return own;
}

void note_pooled_classes(Dataset& dataset, const std::map<std::string, std::set<std::string>>& parents) {
  const auto is_pooled = [](const auto& entry) { return entry.second.size() > 1; };
  const auto first = std::ranges::find_if(parents, is_pooled);
  if (first == parents.end()) return;
  dataset.notes.push_back(fmt::format("pooled the same-named folders of {} classes, such as '{}' in {}",
                                      std::ranges::count_if(parents, is_pooled), first->first,
                                      first_few({first->second.begin(), first->second.end()}, 3)));
}

}  // namespace

/// <class>/* and <split>/<class>/*, at any depth.
bool read_class_folders(const Source& source, Dataset& dataset) {
  if (source.folders().empty()) return false;
  const FileTree tree(source.folder);
  const size_t usual_depth = class_depth(tree.images);
  if (usual_depth == 0) return false;
  const int64_t level = source.options.class_level;
  const size_t fixed_depth = level > 0 ? level : usual_depth;
  const std::string own_split = split_named(fs::canonical(source.folder).filename().string());
  std::vector<std::string> strays;
  std::vector<std::string> background;
  std::map<std::string, std::set<std::string>> parents;
  for (const auto& id : tree.images) {
    const auto parts = pieces_of(id, "/");
    const size_t depth = level == leaf_level ? std::max<size_t>(parts.size() - 1, 1) : fixed_depth;
    if (parts.size() <= depth) {
      strays.push_back(id);
    } else if (const std::string name(parts[depth - 1]); name == "BACKGROUND_Google") {
      background.push_back(id);
    } else {
      parents[name].emplace(id.data(), parts[depth - 1].data());
      dataset.add(name, split_of_folders(own_split, std::span(parts).first(depth - 1)),
                  image_file(source.folder, id));
    }
  }
  if (strays.size() == tree.images.size())
    throw InputError("--class-level is {}, but no image lies that deep; most are at level {}", level,
                     usual_depth);
  if (level == 0 && usual_depth > 1 && !strays.empty())
    dataset.notes.push_back(
        fmt::format("the classes are the folders at level {}; --class-level chooses another, and "
                    "--class-level leaves takes each image's own folder",
                    usual_depth));
  note_pooled_classes(dataset, parents);
  dataset.note_skipped("images outside the class folders", strays);
  dataset.note_skipped("images of BACKGROUND_Google, which is no class of Caltech-101", background);
  dataset.note_skipped("files that are not images", tree.others);
  dataset.note_skipped("hidden or temporary files and folders", tree.clutter);
  dataset.note_skipped("empty folders", tree.empty_folders);
  dataset.has_class_folders = true;
  return true;
}

}  // namespace kshot
