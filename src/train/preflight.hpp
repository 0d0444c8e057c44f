#pragma once

#include "kshot/core/method.hpp"
#include "store/pack.hpp"

namespace kshot {

/// How many ranks a step of this phase has work for: its episodes, or in pre-training its groups of images. A
/// fit is too brief to be worth more than one.
int64_t useful_ranks(const Settings& settings, const Phase& phase);

/// Throws an InputError if a run with these settings can't work on this pack. It builds
/// no model, and reads images only to compare them with those that backbone.init has seen.
void check_run(const Settings& settings, const Pack& pack);

}  // namespace kshot
