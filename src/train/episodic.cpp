#include "kshot/train/episodic.hpp"

#include <cmath>
#include <optional>

#include <ATen/ATen.h>

#include "kshot/core/error.hpp"
#include "kshot/eval/grading.hpp"
#include "kshot/eval/out_of_memory.hpp"
#include "kshot/eval/training_classes.hpp"

namespace kshot {
namespace {

const Key<int64_t> steps_key{"train.steps", 30000, Stage::train, "updates in all", {.min = 1, .max = 1e9}};
const Key<int64_t> validate_every_key{"train.validate_every",
                                      1000,
                                      Stage::train,
                                      "steps between validations, each with a checkpoint",
                                      {.min = 1}};
const Key<int64_t> auxiliary_images_key{
    "auxiliary.images", 64, Stage::train, "in a step, over all ranks", {.min = 2, .max = 1e6}};
const Key<int64_t> auxiliary_group_key{
    "auxiliary.group", 16, Stage::train, "images that are normalised together", {.min = 2}};
const Key<std::string> auxiliary_mode_key{"auxiliary.mode",
                                          "joint",
                                          Stage::train,
                                          "its loss joins the episodes', or has an update of its own",
                                          {.choices = one_of({"joint", "separate"})}};

const Registry<SettingsCheck> auxiliary_check{
    "auxiliary", [](const Settings& settings) {
      if (settings[auxiliary_images_key] % settings[auxiliary_group_key] != 0) {
        throw InputError("auxiliary.images must be a multiple of auxiliary.group, {}",
                         settings[auxiliary_group_key]);
      }
    }};

/// COOPERATE section III.5: 0.9^(1 + ⌊20t/T⌋).
double auxiliary_probability(int64_t step, int64_t steps) {
  const int64_t decays = 20 * step / steps;
  return std::pow(0.9, 1 + decays);
}

class Episodic : public Objective {
 public:
  Episodic(const Model& model, const Feed& feed, const Settings& settings)
      : model_(model),
        feed_(feed),
        settings_(settings),
        seed_(settings[seed_key]),
        sampler_(feed.pack(), "train", training_shape(settings), seed_),
        augmentation_(settings, feed.shape().height, feed.shape().width),
        validation_(draw_papers(validation_exam(settings), feed.pack())),
        labels_(way_labels(sampler_.shape().ways, sampler_.shape().queries, feed.runtime().device())),
        graphed_pass_(settings, feed.runtime().device()) {
    if (settings[auxiliary_key]) auxiliary_.emplace(model, feed, settings, settings[auxiliary_group_key]);
  }

  int64_t steps() const override { return settings_[steps_key]; }
  int64_t interval() const override { return settings_[validate_every_key]; }

  void accumulate(int64_t step, const std::function<void()>& update) const override {
    Random random(seed_, "auxiliary", step);
    if (auxiliary_ && random.uniform() < auxiliary_probability(step, steps())) {
      std::vector<int64_t> batch(settings_[auxiliary_images_key]);
      for (int64_t& position : batch) position = random.below(auxiliary_->image_count());
      auxiliary_->accumulate(batch, static_cast<int64_t>(random.bits()), /*is_main_task=*/false);
      if (settings_[auxiliary_mode_key] == "separate") update();
    }
    accumulate_episodes(step);
  }

  std::vector<Score> validate() const override {
    std::vector<Score> scores;
    explain_out_of_memory(
        "lower eval.cache_mb, or train.validation_ways, train.validation_shots or train.validation_queries",
        [&] {
          model_.fit([&] { return embed_training_classes(model_, feed_); });
          for (const auto& graded : grade(model_, feed_, "val", validation_)) scores.push_back(graded.score);
        });
    return scores;
  }

 private:
  void accumulate_episodes(int64_t step) const {
    const Runtime& runtime = feed_.runtime();
    const EpisodeShape& shape = sampler_.shape();
    const int64_t total = settings_[episodes_per_step_key];
    const Share own = runtime.world().share(total);

    std::vector<Episode> episodes;
    std::vector<ImageTransform> transforms;
    std::vector<int64_t> dropout_keys;
    for (int64_t i = own.first; i < own.first + own.count; ++i) {
      const int64_t index = step * total + i;
      episodes.push_back(sampler_(index));
      augmentation_.draw(Random(seed_, "augment", index), shape.size(), transforms);
      dropout_keys.push_back(static_cast<int64_t>(Random(seed_, "dropout", index).bits()));
    }

    const double episode_weight = 1 / static_cast<double>(total);
    const double share = episode_weight * static_cast<double>(own.count);
    Pass pass{.kernels = runtime.kernels(),
              .groups = own.count,
              .group_statistics = true,
              .moment_weight = episode_weight,
              .dropout_keys = upload(dropout_keys, runtime.device())};
    Examples examples = feed_.examples(rows_of(episodes), transforms);
    Episodes layout = feed_.episodes(episodes, shape);
    const auto learn = [&] {
      const at::Tensor labels = labels_.expand({own.count, -1});
      const Outcome outcome = model_.learn(examples, layout, labels, pass);
      // A wholly frozen backbone under a plain metric has nothing to learn.
      if (outcome.loss.requires_grad()) (outcome.loss * share).backward();
      add_totals(model_, outcome, labels, share);
    };
    // Sequences are padded to another length in each step.
    if (examples.regions.values.defined() || examples.text.values.defined()) return learn();
    graphed_pass_({&examples.images, &layout.membership, &layout.words, &pass.dropout_keys}, learn);
  }

  const Model& model_;
  const Feed& feed_;
  Settings settings_;
  int64_t seed_;
  EpisodeSampler sampler_;
  Augmentation augmentation_;
  std::vector<Paper> validation_;
  at::Tensor labels_;
  mutable GraphedPass graphed_pass_;
  std::optional<Classification> auxiliary_;
};

}  // namespace

std::unique_ptr<Objective> episodic_objective(const Model& model, const Feed& feed,
                                              const Settings& settings) {
  return std::make_unique<Episodic>(model, feed, settings);
}

}  // namespace kshot
