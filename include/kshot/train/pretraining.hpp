#pragma once

#include <memory>

#include "kshot/train/objective.hpp"

namespace kshot {

inline const Key<int64_t> pretrain_epochs_key{"pretrain.epochs",
                                              0,
                                              Stage::pretrain,
                                              "epochs of plain classification before the episodes",
                                              {.min = 0, .max = 1e6}};
inline const Key<int64_t> pretrain_batch_key{
    "pretrain.batch", 128, Stage::pretrain, "images in a step, over all ranks", {.min = 2, .max = 1e6}};

/// The groups of images in a step, which the ranks divide among themselves.
int64_t pretraining_groups(const Settings& settings);

/// Classification among the training classes.
std::unique_ptr<Objective> pretraining_objective(const Network& network, const Feed& feed,
                                                 const Settings& settings);

}  // namespace kshot
