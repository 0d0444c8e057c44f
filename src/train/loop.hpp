#pragma once

#include "run/checkpointer.hpp"
#include "train/objective.hpp"
#include "train/optimizer.hpp"

namespace kshot {

/// Trains from the checkpointer's step to the objective's last. Throws Stopped, after a checkpoint, if asked
/// to stop.
void train_phase(const Objective& objective, const Parameters& parameters, const Runtime& runtime,
                 const Settings& settings, const Phase& phase, Checkpointer& checkpointer);

}  // namespace kshot
