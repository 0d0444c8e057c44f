#pragma once

#include "run/trained_run.hpp"

namespace kshot {

/// Throws an InputError if the run's model can't read this pack.
void check_pack_is_readable(const TrainedRun& run, const Pack& pack);
/// Throws an InputError if the run can't be scored on this pack, or not fairly.
void check_evaluation(const TrainedRun& run, const Pack& pack);

/// Throws an InputError if the pack's images have another size than `run` trained on, unless the settings
/// allow it.
void check_image_size(const InputShape& trained, const std::string& run, const Settings& settings,
                      const Pack& pack);

/// The same for the sizes of its vectors, which are known once a pack is read.
void check_input_sizes(const InputShape& trained, const InputShape& given);

}  // namespace kshot
