#pragma once

#include <string_view>

#include "kshot/core/error.hpp"

namespace kshot {

/// A failure that another attempt may escape: a stall, or an error of the network or of a GPU.
/// slurm/job.sh.in knows these by how their messages start, and requeues the job.
class MachineFault : public Error {
 public:
  explicit MachineFault(std::string_view cause) : MachineFault("machine fault", cause) {}
  /// Names this node, so that the next attempt can avoid it.
  static MachineFault of_gpu(std::string_view cause);

 private:
  MachineFault(std::string_view kind, std::string_view cause)
      : Error(ExitCode::failed, fmt::format("{}: {}", kind, cause)) {}
};

bool is_gpu_out_of_memory(std::string_view message);

/// Whether this first line of an error from libtorch says that a GPU failed. Running out of memory is the
/// run's own doing.
bool is_gpu_fault(std::string_view message);

}  // namespace kshot
