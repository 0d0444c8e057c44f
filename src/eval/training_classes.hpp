#pragma once

#include "data/loader.hpp"
#include "kshot/model/model.hpp"

namespace kshot {

/// Embeds a few hundred images of each training class, on all ranks. Each rank gets them all.
TrainingClasses embed_training_classes(const Model& model, const Loader& loader);

}  // namespace kshot
