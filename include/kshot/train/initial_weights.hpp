#pragma once

#include "kshot/model/model.hpp"
#include "kshot/store/pack.hpp"

namespace kshot {

/// Loads backbone.init, if it is set. Returns whether those weights may have seen the pack's held-out
/// classes.
bool load_initial_weights(const Network& network, const Settings& settings, const Pack& pack);

}  // namespace kshot
