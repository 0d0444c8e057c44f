#include "kshot/train/preflight.hpp"

#include "kshot/core/error.hpp"
#include "kshot/core/files.hpp"
#include "kshot/eval/exam.hpp"
#include "kshot/eval/feed.hpp"
#include "kshot/train/episodic.hpp"
#include "kshot/train/initial_weights.hpp"
#include "kshot/train/pretraining.hpp"

namespace kshot {
namespace {

void check_pretraining(const Settings& settings, const Pack& pack) {
  int64_t images = 0;
  for (const int64_t label : pack.labels_in("train")) images += pack.classes()[label].images;
  if (settings[pretrain_epochs_key] > 0 && images < settings[pretrain_batch_key]) {
    throw InputError("pretrain.batch is {}, but the pack has {} training images",
                     settings[pretrain_batch_key], images);
  }
}

}  // namespace

int64_t useful_ranks(const Settings& settings, Stage stage) {
  return stage == Stage::pretrain ? pretraining_groups(settings) : settings[episodes_per_step_key];
}

void check_run(const Settings& settings, const Pack& pack, int ranks) {
  settings.check();
  if (ranks > settings[episodes_per_step_key]) {
    throw InputError("{} ranks need at least one episode each, but train.episodes_per_step is {}", ranks,
                     settings[episodes_per_step_key]);
  }
  if (const std::string init = settings[backbone_init_key]; !init.empty() && !fs::exists(init)) {
    throw InputError("backbone.init: there is no {}", init);
  }
  if (settings.get("backbone.frozen_stages") != Value(int64_t{0}) && settings[backbone_init_key].empty() &&
      settings[pretrain_epochs_key] == 0) {
    throw InputError(
        "backbone.frozen_stages would freeze random weights; set it to 0, or set backbone.init or "
        "pretrain.epochs");
  }
  check_parts(settings, pack);
  feature_shape(settings, pack.height(), pack.width());
  const EpisodeSampler training(pack, "train", training_shape(settings), 0);
  validation_exam(settings).check(pack);
  final_exam(settings).check(pack);
  check_pretraining(settings, pack);
  check_initial_weights(settings, pack);
}

}  // namespace kshot
