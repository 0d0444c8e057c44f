#include <array>
#include <ranges>

#include "formats/problems.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "preprocess/sources/image_lists.hpp"
#include "preprocess/sources/splits.hpp"

namespace kshot {
namespace {

template <class Applies>
void leave_out(const Applies& applies, std::string_view reason, Dataset& dataset) {
  std::vector<std::string> ids;
  for (const auto& [id, entry] : dataset.classes) {
    if (applies(entry)) ids.push_back(id);
  }
  for (const auto& id : ids) dataset.classes.erase(id);
  if (!ids.empty())
    dataset.notes.push_back(fmt::format("left out {} classes {}: {}", ids.size(), reason, first_few(ids)));
}

void leave_out_small_classes(Dataset& dataset, int64_t least) {
  const auto is_small = [&](const SourceClass& entry) { return std::ssize(entry.images) < least; };
  leave_out(is_small, fmt::format("of under {} images", least), dataset);
  if (dataset.classes.empty()) throw InputError("no class has {} images; lower --min-images", least);
}

/// "A" beside "a" may be two classes. If they are never in one split, they are more likely one class.
void check_like_names(Dataset& dataset) {
  std::map<std::string, std::string> first_ids;
  std::vector<std::string> apart;
  std::vector<std::string> together;
  for (const auto& [id, entry] : dataset.classes) {
    const std::string& first = first_ids.emplace(folded(trimmed(id)), id).first->second;
    if (first == id) continue;
    const std::set<std::string>& splits = dataset.classes.at(first).splits;
    const bool meet =
        splits == entry.splits || std::ranges::find_first_of(splits, entry.splits) != splits.end();
    (meet ? together : apart).push_back(fmt::format("'{}' and '{}'", first, id));
  }
  refuse_problems("classes of different splits differ only in letter case or spaces", apart,
                  "spell them alike if they are one class, and otherwise rename one");
  if (!together.empty())
    dataset.notes.push_back("these differ only in letter case or spaces, and stay two classes: " +
                            first_few(together, 3));
}

/// What keeps the source's own splits from being few-shot splits.
std::vector<std::string> split_problems(const Dataset& dataset) {
  std::vector<std::string> problems;
  std::vector<std::string> without;
  for (const auto& [id, entry] : dataset.classes) {
    if (entry.splits.empty()) without.push_back(id);
    if (entry.splits.size() > 1)
      problems.push_back(fmt::format("'{}' is in {}", id, fmt::join(entry.splits, " and ")));
  }
  if (!without.empty())
    problems.push_back(
        fmt::format("{} classes belong to no split ({})", without.size(), first_few(without, 3)));
  return problems;
}

/// The folder or JSON file of lists that a source brings. Those nearer to splits/ come first.
fs::path published_lists(const Dataset& dataset) {
  for (const fs::path& root : dataset.folders) {
    std::array<std::vector<fs::path>, 3> places;
    for (const auto& path : entries_of(root)) {
      const std::string name = lower_case(path.filename().string());
      if (name.find("split") != std::string::npos && name.ends_with(".json")) places[1].push_back(path);
      if ((name != "split" && name != "splits") || !fs::is_directory(path)) continue;
      places[0].push_back(path);
      std::ranges::copy_if(entries_of(path), std::back_inserter(places[1]), [](const fs::path& entry) {
        return fs::is_directory(entry) || extension_of(entry) == ".json";
      });
    }
    places[2] = {root};
    for (auto& found : places) {
      std::erase_if(found, [](const fs::path& path) { return split_files(path).empty(); });
      if (found.size() == 1) return found[0];
      std::vector<std::string> choices;
      for (const auto& path : found) choices.push_back("--splits " + path.lexically_relative(root).string());
      refuse_problems("the source has several sets of splits", choices, "pass one of these options");
    }
  }
  return {};
}

/// Tables of images replace whatever classes the source had. False if the files are not such tables.
bool apply_tables(const std::vector<fs::path>& files, const std::vector<std::string>& columns,
                  Dataset& dataset) {
  const ImageList rows = read_image_lists(files, columns);
  if (rows.empty()) return false;
  dataset.forms = {"tables"};
  add_listed_images(rows, ImageFinder(dataset.take_images()), dataset);
  for (auto& [id, entry] : dataset.classes) std::ranges::sort(entry.images, {}, &SourceImage::id);
  return true;
}

}  // namespace

std::string choose_classes(Dataset& dataset, const PackImagesOptions& options) {
  std::string splits = options.splits;
  std::vector<fs::path> files;
  if (splits.empty() && (!dataset.loose.empty() || !split_problems(dataset).empty())) {
    if (dataset.split_tables.empty()) splits = published_lists(dataset);
    files = dataset.split_tables.empty() ? split_files(splits) : dataset.split_tables;
    if (!files.empty())
      dataset.notes.push_back(
          fmt::format("the splits are those of {}", first_few({files.begin(), files.end()})));
  } else if (!is_drawn(splits) && !is_named_split(splits)) {
    if (!splits.empty()) splits = here_or_in_source(splits, dataset);
    files = split_files(splits);
  }
  const bool has_tables = apply_tables(files, options.columns, dataset);
  if (!dataset.loose.empty()) throw InputError("{}", dataset.why_loose);
  if (!options.columns.empty() && !dataset.forms.contains("tables"))
    throw InputError("no table that names the images has the columns {}", fmt::join(options.columns, ", "));
  check_like_names(dataset);
  // A draw divides the classes that remain, while lists and named splits speak of them all.
  if (is_drawn(splits)) leave_out_small_classes(dataset, options.min_images);
  std::string description = "lists";
  if (!splits.empty() && !has_tables) {
    const auto ids = dataset.classes | std::views::keys;
    ChosenSplits chosen = choose_splits({ids.begin(), ids.end()}, splits, options.split_seed);
    for (auto& [id, entry] : dataset.classes) entry.splits.clear();
    for (const auto& [id, split] : chosen.by_class) dataset.classes.at(id).splits = {split};
    leave_out([](const SourceClass& entry) { return entry.splits.empty(); }, "that no list names", dataset);
    description = chosen.description;
  }
  refuse_problems("each class must be in one split, but", split_problems(dataset),
                  "to divide the classes with all their images, " + splits_advice(dataset.classes.size()));
  leave_out_small_classes(dataset, options.min_images);
  return options.splits.empty() ? "source" : description;
}

fs::path here_or_in_source(const fs::path& path, const Dataset& dataset) {
  for (const auto& folder : dataset.folders) {
    if (!fs::exists(path) && fs::exists(folder / path)) return folder / path;
  }
  return path;
}

}  // namespace kshot
