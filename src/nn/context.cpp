#include "kshot/model/context.hpp"

#include <ATen/ATen.h>

#include "kshot/core/error.hpp"
#include "kshot/model/similarity.hpp"

namespace kshot {
namespace {

const Key<int64_t> context_hidden_key{
    "context.hidden",
    128,
    Stage::train,
    "width of the context channels' layers",
    {.min = 2,
     .max = 16384,
     .owner = when_any({when_on("context.objects"), when_on("context.semantics"), when_on("context.text")})}};

/// [N, T, 1]: each step's distance from the end of its sequence, which is 1 at the last step.
at::Tensor steps_left(const Sequences& sequences) {
  return (sequences.lengths.unsqueeze(1) - at::arange(sequences.values.size(1), sequences.lengths.options()))
      .unsqueeze(2);
}

/// [N, T, D] → [N, T, 3D]: each step between its neighbours, with zeros past the ends.
at::Tensor with_neighbours(const at::Tensor& steps) {
  const at::Tensor padded = at::constant_pad_nd(steps, {0, 0, 1, 1});
  return at::cat({padded.slice(1, 0, -2), steps, padded.slice(1, 2)}, -1);
}

}  // namespace

Context::Lstm::Lstm(Parameters& parameters, const std::string& name, int64_t inputs, int64_t hidden)
    : weights_{
          parameters.add_random(name + ".weight_ih_l0", {4 * hidden, inputs}, hidden, Role::decayed).value,
          parameters.add_random(name + ".weight_hh_l0", {4 * hidden, hidden}, hidden, Role::decayed).value,
          parameters.add_random(name + ".bias_ih_l0", {4 * hidden}, hidden, Role::undecayed).value,
          parameters.add_random(name + ".bias_hh_l0", {4 * hidden}, hidden, Role::undecayed).value} {}

at::Tensor Context::Lstm::operator()(const at::Tensor& sequences, const Pass& pass) const {
  std::vector<at::Tensor> weights;
  for (const at::Tensor& weight : weights_) weights.push_back(pass.value_of(weight));
  const at::Tensor start = sequences.new_zeros({1, sequences.size(0), weights_[1].size(1)});
  return std::get<0>(at::lstm(sequences, {start, start}, weights, /*has_biases=*/true, /*num_layers=*/1,
                              /*dropout=*/0, at::GradMode::is_enabled(), /*bidirectional=*/false,
                              /*batch_first=*/true));
}

Context::TextEncoder::TextEncoder(Parameters& parameters, int64_t token_size, int64_t hidden,
                                  int64_t feature_size)
    : lstm(parameters, "context.text.lstm", token_size, hidden),
      convolutions{Linear(parameters, "context.text.conv1", 3 * hidden, hidden),
                   Linear(parameters, "context.text.conv2", 3 * hidden, hidden)},
      to_visual(parameters, "context.text.to_visual", hidden, feature_size) {}

at::Tensor Context::TextEncoder::operator()(const Sequences& text, const Pass& pass) const {
  // Zeroing the padding after each layer makes a text's vector independent of the longest in its batch.
  const at::Tensor present = steps_left(text) > 0;
  at::Tensor steps = lstm(text.values, pass) * present;
  for (const auto& convolution : convolutions)
    steps = convolution(with_neighbours(steps), pass).relu() * present;
  return to_visual(steps.amax(1), pass) * present.select(1, 0);
}

Context::Context(Parameters& parameters, const Settings& settings, const InputShape& inputs,
                 int64_t feature_size)
    : objects_weight_(settings[objects_key]),
      semantics_weight_(settings[semantics_key]),
      text_weight_(settings[text_key]),
      query_text_(settings[query_text_key]) {
  const int64_t hidden = settings[context_hidden_key];
  if (uses_regions(settings))
    project_regions_.emplace(parameters, "context.project", inputs.region_size, hidden);
  if (semantics_weight_ > 0) read_regions_.emplace(parameters, "context.semantics", hidden, hidden);
  if (uses_text(settings)) read_text_.emplace(parameters, inputs.token_size, hidden, feature_size);
}

ContextVectors Context::encode(const Examples& examples, const Pass& pass, const Episodes* episodes) const {
  ContextVectors vectors;
  if (project_regions_) {
    const at::Tensor regions = (*project_regions_)(examples.regions.values, pass).relu();
    const at::Tensor left = steps_left(examples.regions);
    // A correlation ignores scale, but a class's mean does not, so each image's regions are averaged.
    if (objects_weight_ > 0) vectors.objects = (regions * (left > 0)).sum(1) / left.select(1, 0).clamp_min(1);
    if (read_regions_) vectors.semantics = ((*read_regions_)(regions, pass) * (left == 1)).sum(1);
  }
  if (read_text_) {
    const auto wanted = [&](const at::Tensor& values) {
      return episodes == nullptr || query_text_ ? values : episodes->support(values).flatten(0, 1);
    };
    vectors.text = (*read_text_)({wanted(examples.text.values), wanted(examples.text.lengths)}, pass);
  }
  return vectors;
}

at::Tensor Context::similarity(const ContextVectors& vectors, const Episodes& episodes,
                               const at::Tensor& query_features) const {
  const auto correlation = [&](const at::Tensor& channel, const at::Tensor& queries) {
    return pearson_correlation(episodes.prototypes(episodes.support(channel)).unsqueeze(1), queries);
  };
  at::Tensor total = query_features.new_zeros({});
  if (objects_weight_ > 0) {
    total = total + objects_weight_ * correlation(vectors.objects, episodes.queries(vectors.objects));
  }
  if (semantics_weight_ > 0) {
    total = total + semantics_weight_ * correlation(vectors.semantics, episodes.queries(vectors.semantics));
  }
  if (text_weight_ > 0) {
    total = total + text_weight_ * correlation(vectors.text,
                                               query_text_ ? episodes.queries(vectors.text) : query_features);
  }
  return total;
}

}  // namespace kshot
