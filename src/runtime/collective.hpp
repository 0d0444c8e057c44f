#pragma once

#include <memory>
#include <string_view>

#include <ATen/core/Tensor.h>

#include "comm/world.hpp"

namespace kshot {

/// Sums tensors over the ranks.
class Collective {
 public:
  Collective() = default;
  Collective(const Collective&) = delete;
  Collective& operator=(const Collective&) = delete;
  virtual ~Collective() = default;

  /// In place, on a contiguous fp32 tensor. Every rank gets the same bits.
  virtual void sum(const at::Tensor& values) = 0;
  /// "nccl" or "mpi".
  virtual std::string_view name() const = 0;
};

/// This rank's device for "auto", "cpu" or "cuda". The ranks of a machine take its GPUs in turn.
at::Device select_device(const World& world, std::string_view requested);

/// For "auto", "nccl" or "mpi". "auto" is NCCL if it can connect the ranks' GPUs directly, and otherwise MPI,
/// through host memory.
std::unique_ptr<Collective> make_collective(const World& world, at::Device device,
                                            std::string_view requested);

/// Needs every rank's GPU to be its current device.
std::unique_ptr<Collective> make_nccl_collective(const World& world);

}  // namespace kshot
