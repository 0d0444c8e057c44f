#pragma once

#include "store/result.hpp"

namespace kshot {

/// Brings a result that has just been read, or a checkpoint's record, to today's form: it names its phase,
/// and has only the keys that the run read. Settings that this program doesn't know are left as they are.
void migrate(Result& result);

}  // namespace kshot
