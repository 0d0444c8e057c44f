#include "preprocess/copies.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "formats/problems.hpp"

namespace kshot {

Copies::Copies(const std::vector<PackClass>& classes, const std::vector<LabelledImage>& images,
               const std::vector<uint64_t>& hashes)
    : classes_(classes), images_(images) {
  std::vector<int64_t> order(hashes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t i) { return hashes[i]; });
  for (auto first = order.begin(), last = first; first != order.end(); first = last) {
    last = std::find_if(first, order.end(), [&](int64_t i) { return hashes[i] != hashes[*first]; });
    if (last - first > 1) groups_.emplace_back(first, last);
  }
}

int64_t Copies::count() const {
  int64_t copies = 0;
  for (const auto& group : groups_) copies += std::ssize(group) - 1;
  return copies;
}

bool Copies::are_too_many() const {
  std::map<const PackClass*, int64_t> by_class;
  for (const auto& group : groups_) {
    // Where classes share an image, it is a copy in each of them.
    const bool is_shared = &class_of(group.front()) != &class_of(group.back());
    for (size_t i = is_shared ? 0 : 1; i < group.size(); ++i) ++by_class[&class_of(group[i])];
  }
  return 100 * count() > std::ssize(images_) || std::ranges::any_of(by_class, [](const auto& entry) {
           return 10 * entry.second > entry.first->images;
         });
}

std::map<int64_t, std::string> Copies::within_classes() const {
  std::map<int64_t, std::string> repeats;
  for (const auto& group : groups_) {
    for (size_t i = 1; i < group.size(); ++i) {
      if (&class_of(group[i]) == &class_of(group[i - 1]))
        repeats[group[i]] = images_[group[i - 1]].source->id;
    }
  }
  return repeats;
}

nlohmann::json Copies::across_splits() const {
  auto listed = nlohmann::json::array();
  for (const auto& group : groups_) {
    if (class_of(group.front()).split == class_of(group.back()).split) continue;
    auto& members = listed.emplace_back();
    for (const int64_t i : group) {
      if (!members.empty() && members.back()["class"] == class_of(i).id) continue;
      members.push_back(
          {{"image", images_[i].source->id}, {"class", class_of(i).id}, {"split", class_of(i).split}});
    }
  }
  return listed;
}

void Copies::refuse() const {
  std::vector<std::string> lines;
  for (const auto& group : groups_) {
    std::vector<std::string> members;
    for (const int64_t i : group)
      members.push_back(fmt::format("{} ({}, {})", images_[i].source->id, class_of(i).id, class_of(i).split));
    lines.push_back(first_few(members, 4));
  }
  std::ranges::sort(lines);
  refuse_problems("too many images are the same in different classes", lines,
                  "leave each image in one class, or pass --keep-copies, which marks the results");
}

}  // namespace kshot
