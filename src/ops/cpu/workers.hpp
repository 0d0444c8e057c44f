#pragma once

#include <cstdint>

#include <ATen/Parallel.h>

namespace kshot {

inline int worker_count(int64_t tasks) { return std::min<int64_t>(tasks, at::get_num_threads()); }

/// Calls `work(worker, task)` for each task. A worker's tasks depend only on the counts and run in order, so
/// whatever it accumulates repeats exactly.
inline void share_tasks(int64_t tasks, c10::function_ref<void(int, int64_t)> work) {
  const int workers = worker_count(tasks);
  at::parallel_for(0, workers, 1, [&](int64_t first, int64_t last) {
    for (int64_t worker = first; worker < last; ++worker) {
      const int64_t end = tasks * (worker + 1) / workers;
      for (int64_t task = tasks * worker / workers; task < end; ++task) work(worker, task);
    }
  });
}

}  // namespace kshot
