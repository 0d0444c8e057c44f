#pragma once

#include <memory>
#include <string>

#include "kshot/core/settings.hpp"
#include "kshot/ops/kernels.hpp"
#include "runtime/collective.hpp"

namespace kshot {

inline const Key<std::string> device_key{"device",
                                         "auto",
                                         Stage::runtime,
                                         "auto is a GPU if every rank sees one",
                                         {.choices = one_of({"auto", "cpu", "cuda"})}};

/// Where and how this rank computes. Every rank constructs one at the same point.
class Runtime {
 public:
  Runtime(const World& world, const Settings& settings);

  const World& world() const { return world_; }
  at::Device device() const { return device_; }
  Kernels kernels() const { return kernels_; }
  /// The most that evaluation keeps of one kind of embedding.
  int64_t cache_floats() const { return cache_floats_; }
  /// "nccl" or "mpi".
  std::string collective() const { return std::string(collective_->name()); }
  void sum(const at::Tensor& values) const { collective_->sum(values); }

  /// "fp32" or "bf16": that of the images and feature maps. Weights, statistics and losses are always fp32.
  const std::string& precision() const { return precision_; }
  at::ScalarType image_type() const { return precision_ == "bf16" ? at::kBFloat16 : at::kFloat; }
  /// A run keeps the precision that it started with.
  void keep_precision(const std::string& precision) { precision_ = precision; }

 private:
  const World& world_;
  at::Device device_;
  Kernels kernels_;
  int64_t cache_floats_;
  std::string precision_;
  std::unique_ptr<Collective> collective_;
};

}  // namespace kshot
