#include "train/pretraining.hpp"

#include "core/progress.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

const Key<int64_t> pretrain_group_key{"pretrain.group",
                                      32,
                                      Stage::pretrain,
                                      "images that are normalised together",
                                      {.min = 2, .owner = when_on("pretrain.epochs")}};

const Registry<SettingsCheck> pretrain_check{
    "pretrain", [](const Settings& settings) {
      if (settings[pretrain_batch_key] % settings[pretrain_group_key] != 0) {
        throw InputError("pretrain.batch must be a multiple of pretrain.group, {}",
                         settings[pretrain_group_key]);
      }
    }};

class Pretraining : public Objective {
 public:
  Pretraining(const Network& network, const Loader& loader, const Settings& settings)
      : task_(network, loader, settings, settings[pretrain_group_key]),
        seed_(settings[seed_key]),
        epochs_(settings[pretrain_epochs_key]),
        batch_(settings[pretrain_batch_key]),
        idle_ranks_(loader.runtime().world().is_root()
                        ? loader.runtime().world().size() - pretraining_groups(settings)
                        : 0) {}

  int64_t steps() const override { return epochs_ * interval(); }
  /// An epoch. The images that don't fill a batch are left out of it.
  int64_t interval() const override { return task_.image_count() / batch_; }

  void accumulate(int64_t step, const std::function<void()>& /*update*/) const override {
    if (shuffled_epoch_ < 0 && idle_ranks_ > 0) {
      notify(
          fmt::format("{} of the ranks have no work in pre-training; a larger pretrain.batch would use them",
                      idle_ranks_));
    }
    if (const int64_t epoch = step / interval(); epoch != shuffled_epoch_) {
      order_ = Random(seed_, "pretrain epoch", epoch).choose(task_.image_count(), task_.image_count());
      shuffled_epoch_ = epoch;
    }
    task_.accumulate(std::span(order_).subspan(step % interval() * batch_, batch_),
                     static_cast<int64_t>(Random(seed_, "pretrain step", step).bits()),
                     /*is_main_task=*/true);
  }

  std::vector<Score> validate() const override { return {}; }

  std::string memory_advice() const override {
    return "lower pretrain.batch, use more ranks, or pack the images with a smaller --size";
  }

 private:
  Classification task_;
  int64_t seed_;
  int64_t epochs_;
  int64_t batch_;
  /// Counted only on the root, which reports them.
  int64_t idle_ranks_;
  mutable int64_t shuffled_epoch_ = -1;
  mutable std::vector<int64_t> order_;
};

}  // namespace

int64_t pretraining_groups(const Settings& settings) {
  return settings[pretrain_batch_key] / settings[pretrain_group_key];
}

std::unique_ptr<Objective> pretraining_objective(const Network& network, const Loader& loader,
                                                 const Settings& settings) {
  return std::make_unique<Pretraining>(network, loader, settings);
}

}  // namespace kshot
