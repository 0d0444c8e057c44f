#include "kshot/model/parameters.hpp"

#include <cmath>
#include <span>

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include "kshot/core/error.hpp"
#include "kshot/core/random.hpp"
#include "kshot/ops/layout.hpp"

namespace kshot {
namespace {

/// Each tensor starts on a 64-byte boundary, for vector loads and cuDNN.
int64_t padded(int64_t floats) { return (floats + 15) / 16 * 16; }

/// Points every handle of `tensor` at its place in `flat`.
void move_into(const at::Tensor& flat, int64_t offset, const at::Tensor& tensor) {
  const at::Tensor place = flat.as_strided(tensor.sizes(), tensor.strides(), offset);
  place.copy_(tensor);
  tensor.set_data(place);
}

}  // namespace

void Parameter::add_moments(const at::Tensor& moments, double weight) const {
  change.add_(sum_over(moments, 0), weight);
  moment_weight.add_(weight * static_cast<double>(moments.size(0)));
}

Parameter Parameters::add(const std::string& name, const at::Tensor& initial, Role role) {
  const auto layout = initial.dim() == 4 ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous;
  Parameter parameter{initial.clone(layout)};
  if (role != Role::fixed) parameter.change = at::zeros_like(parameter.value);
  if (role == Role::statistic) parameter.moment_weight = at::zeros_like(parameter.value);
  if (!entries_.emplace(name, Entry{parameter, role}).second)
    throw Failure("the parameter {} is added twice", name);
  return parameter;
}

Parameter Parameters::add_random(const std::string& name, at::IntArrayRef shape, int64_t fan_in, Role role) {
  const at::Tensor initial = at::empty(shape);
  const double bound = 1 / std::sqrt(static_cast<double>(fan_in));
  Random random(seed_, name);
  for (float& value : std::span(initial.data_ptr<float>(), initial.numel())) {
    value = static_cast<float>(random.uniform(-bound, bound));
  }
  return add(name, initial, role);
}

void Parameters::flatten(at::Device device) {
  for (const auto& [name, entry] : entries_) {
    for (size_t later = static_cast<size_t>(entry.role) + 1; later < role_starts_.size(); ++later) {
      role_starts_.at(later) += padded(entry.parameter.value.numel());
    }
  }
  values_ = at::zeros({role_starts_.back()}, device);
  const int64_t statistics = values(Role::statistic, Role::statistic).numel();
  changes_ = at::zeros({role_starts_[static_cast<size_t>(Role::fixed)] + statistics + total_count}, device);

  auto next = role_starts_;
  for (auto& [name, entry] : entries_) {
    auto& [value, change, moment_weight] = entry.parameter;
    int64_t& offset = next.at(static_cast<size_t>(entry.role));
    move_into(values_, offset, value);
    if (change.defined()) move_into(changes_, offset, change);
    if (moment_weight.defined()) move_into(changes_, offset + statistics, moment_weight);
    offset += padded(value.numel());
    if (entry.role < Role::statistic) {
      // Autograd adds to a gradient that exists, so it lands in the flat buffer.
      value.set_requires_grad(true);
      value.mutable_grad() = change;
    }
  }
}

at::Tensor Parameters::span_of(const at::Tensor& flat, Role first, Role last) const {
  return flat.slice(0, role_starts_.at(static_cast<size_t>(first)),
                    role_starts_.at(static_cast<size_t>(last) + 1));
}

at::Tensor Parameters::values(Role first, Role last) const { return span_of(values_, first, last); }
at::Tensor Parameters::changes(Role first, Role last) const { return span_of(changes_, first, last); }

void Parameters::update_statistics(double momentum) const {
  const at::Tensor statistics = values(Role::statistic, Role::statistic);
  const at::Tensor weights =
      changes_.narrow(0, role_starts_[static_cast<size_t>(Role::fixed)], statistics.numel());
  statistics.lerp_(at::where(weights > 0, changes(Role::statistic, Role::statistic) / weights, statistics),
                   momentum);
}

NamedTensors Parameters::named(Role role, std::string_view prefix) const {
  NamedTensors tensors;
  for (const auto& [name, entry] : entries_) {
    if (entry.role == role && name.starts_with(prefix)) tensors.emplace(name, entry.parameter.value);
  }
  return tensors;
}

NamedTensors Parameters::named() const {
  NamedTensors tensors;
  for (const auto& [name, entry] : entries_) tensors.emplace(name, entry.parameter.value);
  return tensors;
}

std::vector<at::Tensor> Parameters::trainable(std::string_view prefix) const {
  std::vector<at::Tensor> tensors;
  for (const auto& [name, entry] : entries_) {
    if (entry.role < Role::statistic && name.starts_with(prefix)) tensors.push_back(entry.parameter.value);
  }
  return tensors;
}

void Parameters::load(const NamedTensors& tensors, const std::string& source, std::string_view prefix) const {
  const at::NoGradGuard no_grad;
  for (const auto& [name, value] : named()) {
    if (!name.starts_with(prefix)) continue;
    const auto found = tensors.find(name);
    if (found == tensors.end())
      throw InputError("{} has no {}, so it holds another architecture", source, name);
    if (found->second.sizes() != value.sizes()) {
      throw InputError("in {}, {} has the shape {}, but this model needs {}", source, name,
                       found->second.sizes().vec(), value.sizes().vec());
    }
    value.copy_(found->second);
  }
}

}  // namespace kshot
