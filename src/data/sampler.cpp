#include "data/sampler.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include <fmt/ranges.h>

#include "formats/problems.hpp"
#include "kshot/core/error.hpp"
#include "kshot/core/random.hpp"

namespace kshot {
namespace {

void check_split(const Pack& pack, const std::string& split, const EpisodeShape& shape) {
  const std::vector<int64_t> labels = pack.labels_in(split);
  if (std::ssize(labels) < shape.ways) {
    throw InputError("{}-way episodes need {} classes, but the {} split of {} has {}", shape.ways, shape.ways,
                     split, pack.folder().string(), labels.size());
  }
  std::vector<std::string> small;
  for (const int64_t label : labels) {
    const PackClass& one = pack.classes()[label];
    if (one.images < shape.shots + shape.queries)
      small.push_back(fmt::format("{} has {}", one.id, one.images));
  }
  if (small.empty()) return;
  throw InputError(
      "{} shots and {} queries need {} images of each {} class, but {}; lower {}, or pack with --min-images",
      shape.shots, shape.queries, shape.shots + shape.queries, split, first_few(small, 5),
      split == "train" ? "episode.shots or episode.queries" : "eval.shots or eval.queries");
}

std::vector<int64_t> draw_classes(Random& random, std::vector<int64_t> classes,
                                  const std::vector<int64_t>& others, int64_t ways) {
  for (const int64_t i : random.choose(ways - std::ssize(classes), std::ssize(others)))
    classes.push_back(others[i]);
  return classes;
}

/// `draw` gives a class's queries and then its support images, counting from its first image. In that order,
/// the episodes of different shot counts share their queries.
template <class Draw>
SampledEpisode fill_episode(const Pack& pack, const EpisodeShape& shape, std::vector<int64_t> classes,
                            const Draw& draw) {
  SampledEpisode episode{std::move(classes), std::vector<int64_t>(shape.size()),
                         std::vector<int64_t>(shape.query_size())};
  for (int64_t way = 0; way < shape.ways; ++way) {
    const int64_t first = pack.classes()[episode.classes[way]].first_image;
    const std::vector<int64_t> drawn = draw(episode.classes[way]);
    for (int64_t i = 0; i < shape.queries; ++i) {
      episode.images[shape.support_size() + way * shape.queries + i] = first + drawn[i];
      episode.labels[way * shape.queries + i] = way;
    }
    for (int64_t i = 0; i < shape.shots; ++i)
      episode.images[way * shape.shots + i] = first + drawn[shape.queries + i];
  }
  return episode;
}

}  // namespace

EpisodeSampler::EpisodeSampler(Pack pack, std::string split, EpisodeShape shape, int64_t seed,
                               const std::vector<std::string>& required)
    : pack_(std::move(pack)), split_(std::move(split)), shape_(shape), seed_(seed) {
  check_split(pack_, split_, shape_);
  std::vector<std::string> ids;
  for (const int64_t label : pack_.labels_in(split_)) {
    ids.push_back(pack_.classes()[label].id);
    (std::ranges::count(required, ids.back()) > 0 ? required_ : optional_).push_back(label);
  }
  for (const auto& id : required) {
    if (std::ranges::count(ids, id) == 0) throw_unknown_name(split_ + " class", id, ids);
  }
  if (std::ssize(required_) > shape_.ways) {
    throw InputError("{} classes don't fit in a {}-way episode", required_.size(), shape_.ways);
  }
}

SampledEpisode EpisodeSampler::operator()(int64_t index) const {
  Random random(seed_, split_, index);
  return fill_episode(pack_, shape_, draw_classes(random, required_, optional_, shape_.ways),
                      [&](int64_t label) {
                        return Random(static_cast<int64_t>(random.bits()), "images")
                            .choose(shape_.queries + shape_.shots, pack_.classes()[label].images);
                      });
}

std::vector<SampledEpisode> EpisodeSampler::disjoint(int64_t limit) const {
  Random random(seed_, split_ + " disjoint");
  const int64_t needed = shape_.queries + shape_.shots;
  // A class that outlasted the others would count for more than in ordinary episodes.
  int64_t fewest = INT64_MAX;
  for (const int64_t label : optional_) fewest = std::min(fewest, pack_.classes()[label].images);
  std::map<int64_t, std::vector<int64_t>> unused;
  for (const int64_t label : pack_.labels_in(split_)) {
    const int64_t images = pack_.classes()[label].images;
    unused[label] = random.choose(std::ranges::count(required_, label) > 0 ? images : fewest, images);
  }
  const auto exhausted = [&](int64_t label) { return std::ssize(unused[label]) < needed; };
  const auto take = [&](int64_t label) {
    auto& images = unused[label];
    std::vector<int64_t> taken(images.end() - needed, images.end());
    images.resize(images.size() - needed);
    return taken;
  };

  std::vector<SampledEpisode> episodes;
  std::vector<int64_t> others = optional_;
  while (std::ssize(episodes) < limit && std::ranges::none_of(required_, exhausted) &&
         std::ssize(required_) + std::ssize(others) >= shape_.ways) {
    episodes.push_back(
        fill_episode(pack_, shape_, draw_classes(random, required_, others, shape_.ways), take));
    std::erase_if(others, exhausted);
  }
  return episodes;
}

}  // namespace kshot
