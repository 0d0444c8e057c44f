#include "kshot/eval/exam.hpp"

#include <set>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "kshot/core/error.hpp"
#include "kshot/core/hash.hpp"

namespace kshot {
namespace {

constexpr double most_episodes = 1e6;

const Key<std::string> split_key{"eval.split",
                                 "test",
                                 Stage::eval,
                                 "the classes to score; use val while tuning",
                                 {.choices = one_of({"val", "test"})}};
const Key<int64_t> exam_seed_key{"eval.seed", 0, Stage::eval, "chooses the episodes", {.min = 0}};
const Key<int64_t> exam_ways_key{
    "eval.ways", 5, Stage::eval, "classes in an episode", {.min = 2, .max = 10000}};
const Key<Integers> exam_shots_key{"eval.shots",
                                   {1},
                                   Stage::eval,
                                   "each shot count gets a score",
                                   {.min = 1, .max = 10000, .follows = "episode.shots"}};
const Key<int64_t> exam_queries_key{
    "eval.queries", 15, Stage::eval, "query images of each class", {.min = 1, .max = 10000}};
const Key<int64_t> exam_episodes_key{
    "eval.episodes", 10000, Stage::eval, "how many to score", {.min = 2, .max = most_episodes}};
const Key<std::string> required_classes_key{
    "eval.classes", "", Stage::eval, "ids, separated by commas, of classes that every episode must hold"};

const Key<int64_t> validation_ways_key{"train.validation_ways",
                                       5,
                                       Stage::train,
                                       "classes in a validation episode",
                                       {.min = 2, .max = 10000, .follows = "eval.ways"}};
const Key<Integers> validation_shots_key{
    "train.validation_shots",
    {1},
    Stage::train,
    "the best checkpoint has the highest mean accuracy over these shot counts",
    {.min = 1, .max = 10000, .follows = "eval.shots"}};
const Key<int64_t> validation_queries_key{"train.validation_queries",
                                          15,
                                          Stage::train,
                                          "query images of each class in validation",
                                          {.min = 1, .max = 10000, .follows = "eval.queries"}};
const Key<int64_t> validation_episodes_key{"train.validation_episodes",
                                           600,
                                           Stage::train,
                                           "episodes in each validation",
                                           {.min = 2, .max = most_episodes}};

const Registry<SettingsCheck> exam_check{
    "exam", [](const Settings& settings) {
      for (const auto* key : {&exam_shots_key, &validation_shots_key}) {
        const Integers shots = settings[*key];
        if (shots.empty() || std::set(shots.begin(), shots.end()).size() < shots.size()) {
          throw InputError("{} must list one or more different shot counts, not {}", key->name(),
                           to_toml(shots));
        }
      }
    }};

std::vector<std::string> split_at_commas(const std::string& text) {
  std::vector<std::string> items;
  boost::split(items, text, boost::is_any_of(","));
  for (auto& item : items) boost::trim(item);
  std::erase(items, "");
  return items;
}

}  // namespace

void Exam::check(const Pack& pack) const {
  constexpr int64_t most_images = 200'000'000;
  for (const int64_t shot_count : shots) {
    if (sampler(pack, shot_count).shape().size() * episodes <= most_images) continue;
    throw InputError("{} episodes of that shape hold over {} images; ask for fewer", episodes, most_images);
  }
}

Exam validation_exam(const Settings& settings) {
  return {.split = "val",
          .ways = settings[validation_ways_key],
          .shots = settings[validation_shots_key],
          .queries = settings[validation_queries_key],
          .episodes = settings[validation_episodes_key]};
}

Exam final_exam(const Settings& settings) {
  return {.split = settings[split_key],
          .ways = settings[exam_ways_key],
          .shots = settings[exam_shots_key],
          .queries = settings[exam_queries_key],
          .episodes = settings[exam_episodes_key],
          .seed = settings[exam_seed_key],
          .required_classes = split_at_commas(settings[required_classes_key]),
          .disjoint = true};
}

std::vector<Paper> draw_papers(const Exam& exam, const Pack& pack) {
  std::vector<Paper> papers;
  for (const int64_t shots : exam.shots) {
    const EpisodeSampler sampler = exam.sampler(pack, shots);
    Paper paper{.shape = sampler.shape(), .ordinary = exam.episodes, .generalises = exam.disjoint};
    std::string contents =
        fmt::format("{} {} {} {} ", pack.part_hash("images"), exam.ways, shots, exam.queries);
    for (int64_t index = 0; index < exam.episodes; ++index) {
      paper.episodes.push_back(sampler(index));
      contents += bytes_of(std::span(paper.episodes.back().images));
    }
    paper.hash = digest(contents);
    for (auto& episode : sampler.disjoint(exam.disjoint ? exam.episodes : 0))
      paper.episodes.push_back(std::move(episode));
    papers.push_back(std::move(paper));
  }
  return papers;
}

}  // namespace kshot
