#pragma once

#include <memory>

#include "train/objective.hpp"

namespace kshot {

inline const Key<int64_t> episodes_per_step_key{"train.episodes_per_step",
                                                4,
                                                Stage::train,
                                                "over all ranks, of which there can't be more",
                                                {.min = 1, .max = 65536, .owner = with_episodes()}};

/// Training on episodes, with the auxiliary task if the model has one. A fit takes no gradient steps.
std::unique_ptr<Objective> method_objective(const Model& model, const Loader& loader,
                                            const Settings& settings, const Phase& phase);

}  // namespace kshot
