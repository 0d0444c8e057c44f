#pragma once

#include <memory>

#include "train/objective.hpp"

namespace kshot {

inline const Key<int64_t> pretrain_batch_key{"pretrain.batch",
                                             128,
                                             Stage::pretrain,
                                             "images in a step, over all ranks",
                                             {.min = 2, .max = 1e6, .owner = when_on("pretrain.epochs")}};

/// The groups of images in a step, which the ranks divide among themselves.
int64_t pretraining_groups(const Settings& settings);

/// Classification among the training classes.
std::unique_ptr<Objective> pretraining_objective(const Network& network, const Loader& loader,
                                                 const Settings& settings);

}  // namespace kshot
