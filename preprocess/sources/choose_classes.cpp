#include "kshot/formats/problems.hpp"
#include "kshot/formats/text.hpp"
#include "kshot/formats/unicode.hpp"
#include "splits.hpp"

namespace kshot {
namespace {

std::vector<std::string> classes_under(size_t images, const Dataset& dataset) {
  std::vector<std::string> ids;
  for (const auto& [id, entry] : dataset.classes) {
    if (entry.images.size() < images) ids.push_back(id);
  }
  return ids;
}

void leave_out_small_classes(Dataset& dataset, int64_t min_images) {
  const std::vector<std::string> small = classes_under(min_images, dataset);
  if (small.empty()) return;
  for (const auto& id : small) dataset.classes.erase(id);
  if (dataset.classes.empty()) throw InputError("no class has {} images; lower --min-images", min_images);
  dataset.notes.push_back(
      fmt::format("left out {} classes of under {} images: {}", small.size(), min_images, first_few(small)));
}

/// "A" beside "a" may be two classes. Where they are never side by side, they are more likely one in two
/// splits.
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

}  // namespace

/// A draw divides the classes that remain, while lists and named splits speak of them all.
std::string choose_classes(Dataset& dataset, const PackImagesOptions& options) {
  check_like_names(dataset);
  if (is_drawn(options.splits)) leave_out_small_classes(dataset, options.min_images);
  std::string splits = assign_splits(dataset, options.splits, options.split_seed);
  leave_out_small_classes(dataset, options.min_images);
  constexpr size_t default_episode = 16;
  if (const size_t small = classes_under(default_episode, dataset).size(); small > 0) {
    dataset.notes.push_back(
        fmt::format("{0} classes have under {1} images, too few for 1 shot and 15 queries; --min-images {1} "
                    "leaves them out",
                    small, default_episode));
  }
  return splits;
}

}  // namespace kshot
