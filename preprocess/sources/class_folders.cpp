#include "preprocess/sources/class_folders.hpp"

#include <algorithm>
#include <ranges>

#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "preprocess/sources/source_forms.hpp"

namespace kshot {
namespace {

std::string_view folder_of(std::string_view image) { return image.substr(0, image.rfind('/') + 1); }

/// Such as "images", "train_images" and "test". A train, a base and a novel are things too.
bool is_never_a_class(std::string_view name) {
  static const auto holders = pieces_of("images imgs img jpegimages jpg jpeg png photos pictures data");
  const std::string lower = lower_case(name);
  const size_t gap = lower.find_last_of("-_ ");
  const bool is_of_split = gap < lower.size() && !split_named(lower.substr(0, gap)).empty();
  return std::ranges::count(holders, lower.substr(is_of_split ? gap + 1 : 0)) > 0 ||
         (!split_named(name).empty() && lower != "train" && lower != "base" && lower != "novel");
}

/// Caltech-101's BACKGROUND_Google is clutter, and none of its 101 classes.
bool is_unlabelled(std::string_view name) {
  return lower_case(name).starts_with("unlabel") || name == "BACKGROUND_Google";
}

/// Such as "part_1" and "train-0001".
bool sounds_like_shard(std::string_view name) {
  static const auto shards = pieces_of("shard part batch chunk fold images data");
  const std::string stem = lower_case(name.substr(0, name.find_last_not_of("0123456789") + 1));
  const size_t digits = name.size() - stem.size();
  const auto words = pieces_of(stem, "-_. ");
  return (digits > 0 && !words.empty() && std::ranges::count(shards, words.back()) > 0) ||
         (digits > 3 && !split_in_name(name).empty());
}

/// The start of `path`, up to `name`, which must be a view into it.
std::string_view parent_of(std::string_view name, std::string_view path) {
  return path.substr(0, name.data() - path.data());
}

/// The splits, shards and the like among the folders, each as its parent's path and its name.
std::set<std::pair<std::string_view, std::string_view>> folders_of_no_class(
    const FolderClasses::Folders& folders, int64_t chosen_level) {
  std::map<std::string_view, std::set<std::string_view>> children;
  for (const std::string& path : folders | std::views::keys) {
    for (const auto name : pieces_of(path, "/")) children[parent_of(name, path)].insert(name);
  }
  std::set<std::pair<std::string_view, std::string_view>> found;
  for (const auto& [parent, names] : children) {
    // "train" and "test_tube" may be classes, so a name is a split or shard only if most beside it are too.
    std::set<std::string> splits;
    for (const auto name : names) splits.insert(split_in_name(name));
    splits.erase("");
    const auto sounds_like_split_or_shard = [&](std::string_view name) {
      return sounds_like_shard(name) ||
             !(splits.size() > 1 ? split_in_name(name) : split_named(name)).empty();
    };
    const auto alike = std::ranges::count_if(names, sounds_like_split_or_shard);
    const auto others = std::ranges::count_if(names, [&](auto name) {
      return !sounds_like_split_or_shard(name) && !is_never_a_class(name) && !is_unlabelled(name);
    });
    const bool by_sound = alike > 1 && std::ranges::count(parent, '/') + 1 != chosen_level;
    for (const auto name : names) {
      const bool is_alike = by_sound ? sounds_like_split_or_shard(name) : !split_named(name).empty();
      if (is_never_a_class(name) || (is_alike && alike > others)) found.emplace(parent, name);
    }
  }
  return found;
}

/// Fills in each folder's split and names.
void read_paths(FolderClasses::Folders& folders, int64_t chosen_level) {
  const auto no_classes = folders_of_no_class(folders, chosen_level);
  for (auto& [path, folder] : folders) {
    const auto names = pieces_of(path, "/");
    for (int64_t level = 1; const auto name : names) {
      if (!no_classes.contains({parent_of(name, path), name})) {
        folder.names[level] = name;
      } else if (!split_in_name(name).empty()) {
        folder.split = split_in_name(name);
      }
      ++level;
    }
    if (std::ranges::any_of(names, is_unlabelled)) folder.names.clear();
  }
}

}  // namespace

std::string describe_choice(std::string_view option, const std::set<std::string>& classes) {
  return fmt::format("{} gives {} classes: {}", option, classes.size(),
                     first_few({classes.begin(), classes.end()}, 3));
}

FolderClasses::FolderClasses(const std::vector<std::string>& images, int64_t level) {
  for (const auto& image : images) ++folders_[std::string(folder_of(image))].images;
  read_paths(folders_, level);
  std::set<int64_t> levels;
  std::set<size_t> depths;
  std::map<size_t, std::set<std::string>> names_by_depth;
  int64_t labelled = 0;
  for (const Folder& folder : folders_ | std::views::values) {
    size_t depth = 0;
    for (const auto& [own_level, name] : folder.names) {
      levels.insert(own_level);
      names_by_depth[++depth].insert(name);
    }
    if (depth > 0) depths.insert(depth);
    if (depth > 0) labelled += folder.images;
  }
  if (depths.size() > 1 || levels.size() > names_by_depth.size()) levels.insert(leaf_level);
  for (const int64_t each : levels) choices_.push_back(take_level(each));
  std::erase_if(names_by_depth, [](const auto& entry) { return entry.second.size() < 2; });
  is_ambiguous_ =
      level == 0 && (depths.size() > 1 || names_by_depth.size() > 1 || 2 * labelled < std::ssize(images));
  // Below the one level whose names differ, there is at most a folder that every class has.
  const size_t depth = names_by_depth.empty() ? 1 : names_by_depth.begin()->first;
  for (Folder& folder : folders_ | std::views::values) {
    while (level == 0 && folder.names.size() > depth) folder.names.erase(std::prev(folder.names.end()));
  }
  take_level(level == 0 ? leaf_level : level);
}

std::string FolderClasses::take_level(int64_t level) {
  std::map<Folder*, std::vector<std::string>> paths;
  std::set<std::vector<std::string>> distinct;
  std::set<std::string> ids;
  for (Folder& folder : folders_ | std::views::values) {
    folder.class_id.clear();
    if (level == leaf_level ? folder.names.empty() : !folder.names.contains(level)) continue;
    for (const auto& [own_level, name] : folder.names) {
      if (level == leaf_level || own_level <= level) paths[&folder].push_back(name);
    }
    distinct.insert(paths[&folder]);
    ids.insert(paths[&folder].back());
  }
  const bool names_repeat = std::exchange(ids, {}).size() < distinct.size();
  for (const auto& [folder, path] : paths)
    ids.insert(folder->class_id = names_repeat ? fmt::to_string(fmt::join(path, "/")) : path.back());
  return describe_choice("--class-level " + (level == leaf_level ? "leaves" : std::to_string(level)), ids);
}

const FolderClasses::Folder& FolderClasses::of(std::string_view image) const {
  return folders_.find(folder_of(image))->second;
}

bool read_class_folders(const Source& source, Dataset& dataset) {
  if (source.folders().empty()) return false;
  const FileTree& tree = source.tree();
  const FolderClasses folders(tree.images, source.options.class_level);
  if (!folders.has_classes()) return false;
  const std::string choices =
      fmt::format("\n  {}\npass one of these options, or name the folder that holds the classes",
                  fmt::join(folders.choices(), "\n  "));
  if (folders.is_ambiguous()) {
    dataset.add_loose(source.images(), "the folders don't show which of them are the classes:" + choices);
    return true;
  }
  const std::string own_split = split_named(fs::canonical(source.folder).filename().string());
  std::vector<std::string> strays;
  for (const auto& id : tree.images) {
    const auto& folder = folders.of(id);
    if (folder.class_id.empty()) {
      strays.push_back(id);
    } else {
      dataset.add(folder.class_id, folder.split.empty() ? own_split : folder.split, source.image(id));
    }
  }
  if (strays.size() == tree.images.size())
    throw InputError("there is no class folder at level {}:{}", source.options.class_level, choices);
  dataset.note_skipped("images outside the class folders", strays);
  dataset.note_skipped("files that are not images", tree.others);
  dataset.note_skipped("hidden or temporary files and folders", tree.clutter);
  dataset.note_skipped("empty folders", tree.empty_folders);
  return true;
}

}  // namespace kshot
