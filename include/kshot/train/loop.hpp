#pragma once

#include "kshot/train/journal.hpp"
#include "kshot/train/objective.hpp"
#include "kshot/train/optimizer.hpp"

namespace kshot {

/// Trains from the journal's step to the objective's last. Throws Stopped, after a checkpoint, if asked to
/// stop.
void train_stage(const Objective& objective, const Parameters& parameters, const Runtime& runtime,
                 const Settings& settings, Stage stage, Journal& journal);

}  // namespace kshot
