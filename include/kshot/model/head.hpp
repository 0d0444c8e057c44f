#pragma once

#include <functional>
#include <memory>
#include <string>

#include "kshot/core/settings.hpp"
#include "kshot/model/backbone.hpp"
#include "kshot/model/inputs.hpp"

namespace kshot {

/// The features of E episodes.
struct Task {
  Episodes episodes;
  /// [E, S, D] and [E, Q, D].
  at::Tensor support;
  at::Tensor queries;
  /// [E, 1 or Q, W, D], mixed with words where the model has them.
  at::Tensor prototypes;
  /// The scaling α, as a scalar tensor.
  at::Tensor alpha;
};

/// Turns an episode's features into its queries' scores. It may adapt to the support set as it likes, but a
/// query's scores must not depend on the other queries, unless it says that it is transductive.
class Head {
 public:
  Head() = default;
  Head(const Head&) = delete;
  Head& operator=(const Head&) = delete;
  virtual ~Head() = default;

  /// [E, Q, W].
  virtual at::Tensor logits(const Task& task, const Pass& pass) const = 0;
  /// The mean loss of the queries, whose labels are [E, Q]. Cross-entropy, unless a head adds its own.
  virtual at::Tensor loss(const Task& task, const at::Tensor& logits, const at::Tensor& labels) const;

  /// See Model::transductive.
  virtual bool transductive() const { return false; }
};

/// A head is one file with `const Registry<HeadMaker> head{"name", make_head<MyHead>};`.
using HeadMaker =
    std::function<std::unique_ptr<Head>(Parameters&, const Settings&, const MapShape& features)>;

template <class Concrete>
std::unique_ptr<Head> make_head(Parameters& parameters, const Settings& settings, const MapShape& features) {
  return std::make_unique<Concrete>(parameters, settings, features);
}

/// Register one under a head's name if it has no weights. On a fixed encoder, such a head needs no training.
struct WeightlessHead {};

inline const Key<std::string> metric_key{
    "head.metric",
    "euclidean",
    Stage::train,
    "how a query is compared with a class",
    {.choices = Registry<HeadMaker>::names, .owner = with_component("head")}};

/// The mean over all leading dimensions: logits [..., classes], labels [...].
at::Tensor cross_entropy(const at::Tensor& logits, const at::Tensor& labels);

}  // namespace kshot
