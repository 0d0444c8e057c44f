#pragma once

#include "kshot/core/settings.hpp"
#include "kshot/store/pack.hpp"

namespace kshot {

/// How many ranks a step of this stage has work for: its episodes, or in pre-training its groups of images.
int64_t useful_ranks(const Settings& settings, Stage stage);

/// Throws an InputError if a run with these settings can't work on this pack and this many ranks. It builds
/// no model, and reads images only to compare them with those that backbone.init has seen.
void check_run(const Settings& settings, const Pack& pack, int ranks);

}  // namespace kshot
