#include "workers.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include <ATen/Parallel.h>

namespace kshot {
namespace {

struct alignas(128) TaskRun {
  std::atomic<int64_t> next;
  int64_t end;
};

}  // namespace

int worker_count(int64_t tasks) { return std::min<int64_t>(tasks, at::get_num_threads()); }

void share_tasks(int64_t tasks, c10::function_ref<void(int, int64_t)> work, Sharing sharing) {
  const int workers = worker_count(tasks);
  std::vector<TaskRun> runs(workers);
  for (int worker = 0; worker < workers; ++worker) {
    runs[worker].next = tasks * worker / workers;
    runs[worker].end = tasks * (worker + 1) / workers;
  }
  const auto finish = [&](int worker, TaskRun& run) {
    // Claiming a task waits for earlier stores, so several are claimed at once.
    const int64_t claim = 1 + tasks / (32 * workers);
    for (int64_t first = 0; (first = run.next.fetch_add(claim)) < run.end;) {
      for (int64_t task = first; task < std::min(first + claim, run.end); ++task) work(worker, task);
    }
  };
  const int runs_each = sharing == Sharing::balanced ? std::min(workers, 4) : 1;
  at::parallel_for(0, workers, 1, [&](int64_t first, int64_t last) {
    for (int64_t worker = first; worker < last; ++worker) {
      for (int offset = 0; offset < runs_each; ++offset) finish(worker, runs[(worker + offset) % workers]);
    }
  });
}

}  // namespace kshot
