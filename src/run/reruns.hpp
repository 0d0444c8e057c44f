#pragma once

namespace kshot {

/// What to do with a folder that holds an earlier run.
struct Reruns {
  /// Discard it.
  bool rerun = false;
  /// Accept it although another build made it.
  bool reuse = false;
};

}  // namespace kshot
