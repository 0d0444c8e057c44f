#pragma once

#include <optional>
#include <vector>

#include "kshot/core/method.hpp"
#include "kshot/model/inputs.hpp"
#include "kshot/model/layers.hpp"

namespace kshot {

inline const Key<double> objects_key{"context.objects",
                                     0,
                                     Stage::train,
                                     "weight of the pooled region features",
                                     {.min = 0, .needs_part = "regions", .owner = with_component("context")}};
inline const Key<double> semantics_key{
    "context.semantics",
    0,
    Stage::train,
    "weight of an LSTM over the regions",
    {.min = 0, .needs_part = "regions", .owner = with_component("context")}};
inline const Key<double> text_key{"context.text",
                                  0,
                                  Stage::train,
                                  "weight of captions or attributes",
                                  {.min = 0, .needs_part = "text", .owner = with_component("context")}};
inline const Key<bool> query_text_key{"context.query_text",
                                      false,
                                      Stage::train,
                                      "describe a query by its own caption, which makes it another task",
                                      {.owner = when_on("context.text")}};

inline bool uses_regions(const Settings& settings) {
  return settings[objects_key] > 0 || settings[semantics_key] > 0;
}
inline bool uses_text(const Settings& settings) { return settings[text_key] > 0; }

/// One vector for each image and channel: zero for an image that lacks the channel, undefined if it is off.
struct ContextVectors {
  at::Tensor objects;
  at::Tensor semantics;
  at::Tensor text;
};

/// The channels beside the visual one in contextual transfer (Chen et al. 2021).
class Context {
 public:
  Context(Parameters& parameters, const Settings& settings, const InputShape& inputs, int64_t feature_size);

  /// With `episodes`, it skips the text that similarity() won't read.
  ContextVectors encode(const Examples& examples, const Pass& pass, const Episodes* episodes = nullptr) const;
  /// a·S_O + b·S_S + c·S_T, [E, Q, W].
  at::Tensor similarity(const ContextVectors& vectors, const Episodes& episodes,
                        const at::Tensor& query_features) const;

 private:
  class Lstm {
   public:
    Lstm(Parameters& parameters, const std::string& name, int64_t inputs, int64_t hidden);
    /// The state after each step, [N, T, hidden].
    at::Tensor operator()(const at::Tensor& sequences, const Pass& pass) const;

   private:
    std::vector<at::Tensor> weights_;
  };

  struct TextEncoder {
    TextEncoder(Parameters& parameters, int64_t token_size, int64_t hidden, int64_t feature_size);
    at::Tensor operator()(const Sequences& text, const Pass& pass) const;

    Lstm lstm;
    /// Convolutions of width 3, as linear maps of three neighbouring steps.
    std::array<Linear, 2> convolutions;
    Linear to_visual;
  };

  double objects_weight_;
  double semantics_weight_;
  double text_weight_;
  bool query_text_;
  std::optional<Linear> project_regions_;
  std::optional<Lstm> read_regions_;
  std::optional<TextEncoder> read_text_;
};

}  // namespace kshot
