#pragma once

#include "kshot/core/settings.hpp"
#include "kshot/store/pack.hpp"

namespace kshot {

/// Throws an InputError if a run with these settings can't work on this pack and this many ranks. It builds
/// no model, and reads images only to compare them with those that backbone.init has seen.
void check_run(const Settings& settings, const Pack& pack, int ranks);

}  // namespace kshot
