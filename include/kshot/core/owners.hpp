#pragma once

#include <string>
#include <vector>

#include "kshot/core/schema.hpp"

namespace kshot {

/// Owners for KeyRules::owner. Keys are given by name, so that the order of their definitions doesn't matter.

/// The run reads `key`, and it has this value.
Owner when(std::string key, Value value);
/// The run reads `key`, and it is true, not zero, or not empty.
Owner when_on(std::string key);
/// The run has no such `key` switched on.
Owner unless_on(std::string key);

Owner when_all(std::vector<Owner> owners);
Owner when_any(std::vector<Owner> owners);

}  // namespace kshot
