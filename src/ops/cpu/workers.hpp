#pragma once

#include <cstdint>

#include <c10/util/FunctionRef.h>

namespace kshot {

/// Each worker starts on its own run of consecutive tasks.
enum class Sharing {
  /// A worker that has finished helps the others. For tasks whose results don't depend on who runs them.
  balanced,
  /// A worker's tasks depend only on the counts and run in order, so whatever it accumulates repeats exactly.
  fixed,
};

int worker_count(int64_t tasks);

/// Calls `work(worker, task)` for each task, on libtorch's threads.
void share_tasks(int64_t tasks, c10::function_ref<void(int, int64_t)> work,
                 Sharing sharing = Sharing::balanced);

}  // namespace kshot
