#include "comm/world.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include <mpi.h>
#include <sched.h>

#include "comm/launch.hpp"
#include "comm/machine_fault.hpp"
#include "comm/watchdog.hpp"
#include "core/parallel.hpp"

namespace kshot {
namespace {

/// Every rank throws this at the same point, so MPI can shut down in good order.
class SharedError : public Error {
 public:
  using Error::Error;
};

/// The cores that this process shares with the machine's other ranks, divided among them.
int cores_for_rank(MPI_Comm machine, int local_size) {
  cpu_set_t own;
  sched_getaffinity(0, sizeof(own), &own);
  std::vector<cpu_set_t> masks(local_size);
  MPI_Allgather(&own, sizeof(own), MPI_BYTE, masks.data(), sizeof(own), MPI_BYTE, machine);
  const auto sharers = std::ranges::count_if(masks, [&](cpu_set_t other) {
    CPU_AND(&other, &other, &own);
    return CPU_COUNT(&other) > 0;
  });
  return std::max(1, available_cores() / static_cast<int>(sharers));
}

/// MPI counts elements in an int.
constexpr size_t largest_message = size_t{1} << 26U;

std::string broadcast_from(int root, std::string text) {
  auto length = static_cast<uint64_t>(text.size());
  MPI_Bcast(&length, 1, MPI_UINT64_T, root, MPI_COMM_WORLD);
  text.resize(length);
  for (size_t first = 0; first < length; first += largest_message) {
    const auto count = static_cast<int>(std::min(largest_message, text.size() - first));
    MPI_Bcast(&text[first], count, MPI_CHAR, root, MPI_COMM_WORLD);
  }
  return text;
}

/// Loading and unloading the libraries from a shared file system can take this much longer than any step.
constexpr double loading_seconds = 60;

Watchdog end_job_after(double seconds) {
  return stall_watchdog(seconds, [seconds] {
    throw MachineFault(
        fmt::format("there has been no progress for {} s, so a rank has stalled; run the command again to "
                    "resume. If the work really takes that long, raise stall_seconds (--stall-seconds in "
                    "pack regions)",
                    seconds));
  });
}

/// Runs `work`, and turns libtorch's report of a failed GPU into a MachineFault.
void naming_gpu_faults(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    const std::string_view first_line(error.what(), std::strcspn(error.what(), "\n"));
    if (dynamic_cast<const Error*>(&error) != nullptr || !is_gpu_fault(first_line)) throw;
    throw MachineFault::of_gpu(first_line);
  }
}

/// Once a GPU has failed, freeing a tensor can throw too, and that ends the process before any handler runs.
void name_gpu_faults_in_destructors() {
  static const std::terminate_handler usual = std::set_terminate([] {
    try {
      if (const auto error = std::current_exception())
        naming_gpu_faults([&] { std::rethrow_exception(error); });
    } catch (const MachineFault& fault) {
      std::_Exit(static_cast<int>(report_error(fault)));
    } catch (...) {
      usual();
    }
    usual();
  });
}

/// Ends every rank, and doesn't rely on the others or on the launcher to answer.
void abort_job(const std::exception& error) {
  constexpr double grace_seconds = 10;
  const ExitCode code = report_error(error);
  kill_this_process_in(grace_seconds);
  MPI_Abort(MPI_COMM_WORLD, static_cast<int>(code));
}

/// Once the others have gone, no rank is left to notice that this one has stalled.
void leave_mpi(double stall_seconds) {
  kill_this_process_in(stall_seconds + loading_seconds);
  MPI_Finalize();
}

}  // namespace

Share share_of(int64_t total, int part, int parts) {
  const int64_t remainder = total % parts;
  return {total / parts * part + std::min<int64_t>(part, remainder),
          total / parts + (part < remainder ? 1 : 0)};
}

World::World() : cores_(available_cores()) {}

void World::join(int expected_size) {
  // A waiting rank gives up its core, which matters wherever ranks share cores with other work.
  setenv("OMPI_MCA_mpi_yield_when_idle", "1", 0);
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
  if (size_ != expected_size) {
    MPI_Finalize();
    throw InputError(
        "the launcher started {} tasks, but MPI joined {} of them. Open MPI needs PMIx: use 'srun "
        "--mpi=pmix', or launcher = \"mpirun\" in the site file",
        expected_size, size_);
  }
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &local_rank_);
  MPI_Comm_size(machine, &local_size_);
  cores_ = cores_for_rank(machine, local_size_);
  MPI_Comm_free(&machine);
}

void World::run(const std::function<void(const World&)>& work, double stall_seconds) {
  name_gpu_faults_in_destructors();
  World world;
  if (launched_tasks() > 1) {
    const Watchdog while_joining = end_job_after(stall_seconds + loading_seconds);
    world.join(launched_tasks());
  }
  const Watchdog watchdog = end_job_after(stall_seconds);
  const auto run_work = [&] { naming_gpu_faults([&] { work(world); }); };
  if (world.size() == 1) return run_work();
  try {
    run_work();
  } catch (const SharedError& error) {
    // Printed first, because the launcher may kill this rank as soon as another has exited.
    const ExitCode code = report_error(error);
    world.any(true);
    leave_mpi(stall_seconds);
    throw Error(code, "");
  } catch (const std::exception& error) {
    abort_job(error);
  }
  leave_mpi(stall_seconds);
}

bool World::any(bool flag) const {
  int value = flag ? 1 : 0;
  if (size_ > 1) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
  note_progress();
  return value != 0;
}

void World::sum(std::span<float> values) const {
  for (size_t first = 0; size_ > 1 && first < values.size(); first += largest_message) {
    const auto count = static_cast<int>(std::min(largest_message, values.size() - first));
    MPI_Allreduce(MPI_IN_PLACE, &values[first], count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  }
  note_progress();
}

std::string World::broadcast(std::string text) const {
  return size_ > 1 ? broadcast_from(0, std::move(text)) : text;
}

std::vector<std::string> World::gather(const std::string& text) const {
  std::vector<std::string> texts(size_, text);
  for (int root = 0; size_ > 1 && root < size_; ++root) texts[root] = broadcast_from(root, text);
  return texts;
}

void World::together(const std::function<void()>& step) const {
  if (size_ == 1) {
    step();
    return note_progress();
  }
  // MPI_MINLOC finds the lowest rank that failed, and carries its exit code along.
  struct {
    int rank;
    int code;
  } failure{size_, 0};
  std::string message;
  try {
    naming_gpu_faults(step);
  } catch (const MachineFault&) {
    // The other ranks may be stuck waiting for this one's GPU, and would never get here.
    throw;
  } catch (const std::exception& error) {
    failure = {rank_, static_cast<int>(exit_code_of(error))};
    message = error.what();
  }
  MPI_Allreduce(MPI_IN_PLACE, &failure, 1, MPI_2INT, MPI_MINLOC, MPI_COMM_WORLD);
  note_progress();
  if (failure.rank < size_)
    throw SharedError(static_cast<ExitCode>(failure.code), failure.rank == rank_ ? message : "");
}

void World::on_root(const std::function<void()>& step) const {
  together([&] {
    if (is_root()) step();
  });
}

}  // namespace kshot
