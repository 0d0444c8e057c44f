#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <ATen/core/Tensor.h>

namespace kshot {

using NamedTensors = std::map<std::string, at::Tensor>;

/// In the order in which they lie in the flat buffer.
enum class Role {
  decayed,
  undecayed,
  /// Follows the moments of the training batches.
  statistic,
  fixed,
};

struct Parameter {
  at::Tensor value;
  /// This step's gradient or, for a statistic, this step's moment. Undefined if the value is fixed.
  at::Tensor change;
  /// For a statistic, the summed weight of the moments in `change`.
  at::Tensor moment_weight;

  /// Adds moments [groups, ...] to a statistic's, each with this weight.
  void add_moments(const at::Tensor& moments, double weight) const;
};

/// Every tensor of a model, as views of one flat buffer, so that a step needs one all-reduce and one update.
class Parameters {
 public:
  explicit Parameters(int64_t seed) : seed_(seed) {}

  /// The handles stay valid through flatten(). A 4-D weight gets channels-last strides.
  Parameter add(const std::string& name, const at::Tensor& initial, Role role);
  /// Uniform in ±1/√fan_in. The draw depends only on the seed and the name, so ablations share their weights.
  Parameter add_random(const std::string& name, at::IntArrayRef shape, int64_t fan_in, Role role);

  /// Call once, after the last add().
  void flatten(at::Device device);

  at::Tensor values(Role first, Role last) const;
  at::Tensor changes(Role first, Role last) const;
  /// Moves each statistic towards the weighted mean of the step's moments, if it got any.
  void update_statistics(double momentum) const;
  /// A few floats after the changes, for totals that travel in the same all-reduce.
  at::Tensor totals() const { return changes_.narrow(0, changes_.size(0) - total_count, total_count); }
  /// The changes and the totals.
  const at::Tensor& message() const { return changes_; }

  NamedTensors named() const;
  /// Those of one role whose names start with `prefix`.
  NamedTensors named(Role role, std::string_view prefix) const;
  std::vector<at::Tensor> trainable(std::string_view prefix = "") const;
  /// Copies the tensors whose names start with `prefix`. Throws an InputError that names `source` if one is
  /// missing or has another shape.
  void load(const NamedTensors& tensors, const std::string& source, std::string_view prefix = "") const;

  /// The totals are the loss, the accuracy, and a model's named figures.
  static constexpr int64_t most_figures = 8;
  static constexpr int64_t total_count = 2 + most_figures;

 private:
  struct Entry {
    Parameter parameter;
    Role role;
  };

  at::Tensor span_of(const at::Tensor& flat, Role first, Role last) const;

  int64_t seed_;
  std::map<std::string, Entry> entries_;
  std::array<int64_t, 5> role_starts_{};
  at::Tensor values_;
  /// The gradients, the moments, the moments' weights and the totals.
  at::Tensor changes_;
};

}  // namespace kshot
