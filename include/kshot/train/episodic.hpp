#pragma once

#include <memory>

#include "kshot/train/objective.hpp"

namespace kshot {

inline const Key<int64_t> episodes_per_step_key{"train.episodes_per_step",
                                                4,
                                                Stage::train,
                                                "over all ranks, of which there can't be more",
                                                {.min = 1, .max = 65536}};

/// Training on episodes, with the auxiliary task if the model has one.
std::unique_ptr<Objective> episodic_objective(const Model& model, const Feed& feed, const Settings& settings);

}  // namespace kshot
