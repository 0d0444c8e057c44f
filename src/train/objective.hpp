#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "data/augment.hpp"
#include "data/loader.hpp"
#include "kshot/model/model.hpp"
#include "runtime/graphed_pass.hpp"
#include "store/result.hpp"

namespace kshot {

/// What one phase of training minimises.
class Objective {
 public:
  Objective() = default;
  Objective(const Objective&) = delete;
  Objective& operator=(const Objective&) = delete;
  virtual ~Objective() = default;

  virtual int64_t steps() const = 0;
  /// Steps between checkpoints that validate.
  virtual int64_t interval() const = 0;

  /// If not, the phase is one call of validate().
  virtual bool has_gradients() const { return true; }

  /// Adds this rank's share of the step's gradients, moments and totals to the parameters' changes, scaled so
  /// that the ranks' sum is their mean. If the step has a first update of its own, it calls `update` for
  /// that.
  virtual void accumulate(int64_t step, const std::function<void()>& update) const = 0;

  /// Empty if this phase has no validation, and its last weights are its best.
  virtual std::vector<Score> validate() const = 0;

  /// The names of the figures among the totals, once a step has been taken.
  virtual std::vector<std::string> figure_names() const { return {}; }
  /// What to change if memory runs out.
  virtual std::string memory_advice() const = 0;
};

/// Adds `share` of a batch's loss, accuracy and mean figures to the totals that the log reports.
void add_totals(const Network& network, const Outcome& outcome, const at::Tensor& labels, double share);

/// Classification among all the training classes: the auxiliary task, and pre-training.
class Classification {
 public:
  Classification(const Network& network, const Loader& loader, const Settings& settings, int64_t group_size);

  int64_t image_count() const { return std::ssize(rows_); }

  /// The backward pass over this rank's groups of a batch, which lists positions among the training images.
  /// `seed` chooses the augmentation. The main task of a step also reports, and updates the running
  /// statistics.
  void accumulate(std::span<const int64_t> batch, int64_t seed, bool is_main_task) const;

 private:
  const Network& network_;
  const Loader& loader_;
  Augmentation augmentation_;
  int64_t group_size_;
  std::vector<int64_t> rows_;
  std::vector<int64_t> labels_;
  mutable GraphedPass graphed_pass_;
};

}  // namespace kshot
