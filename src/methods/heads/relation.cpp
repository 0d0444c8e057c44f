// COOPERATE's relation module (Dai et al. 2023).

#include <ATen/ATen.h>

#include "kshot/model/head.hpp"
#include "kshot/model/similarity.hpp"

namespace kshot {
namespace {

const Key<int64_t> relation_hidden_key{"head.hidden",
                                       300,
                                       Stage::train,
                                       "hidden width of the relation metric",
                                       {.min = 1, .max = 16384, .owner = when("head.metric", "relation")}};
const Key<double> relation_dropout_key{"head.dropout",
                                       0.3,
                                       Stage::train,
                                       "dropout in the relation metric",
                                       {.min = 0, .max = 0.99, .owner = when("head.metric", "relation")}};
const Key<double> distance_loss_key{
    "head.distance_loss",
    1,
    Stage::train,
    "with the relation metric, weight of a loss on distances; the paper has none",
    {.min = 0, .owner = when("head.metric", "relation")}};

class RelationHead : public Head {
 public:
  RelationHead(Parameters& parameters, const Settings& settings, const MapShape& features)
      : relation_(parameters, "head.relation",
                  {2 * features.size(), settings[relation_hidden_key], 1, settings[relation_dropout_key]}),
        distance_loss_(settings[distance_loss_key]) {}

  /// Eq. 2: η = sigmoid(g([p′, q])). The logits are αη.
  at::Tensor logits(const Task& task, const Pass& pass) const override {
    return task.alpha * relation_.on_pairs(task.prototypes, task.queries, pass).squeeze(-1).sigmoid();
  }

  /// Eq. 4, and a loss on distances that keeps words and images in one space. Without it the gate saturates.
  at::Tensor loss(const Task& task, const at::Tensor& logits, const at::Tensor& labels) const override {
    at::Tensor relation_loss = cross_entropy(logits, labels);
    if (distance_loss_ == 0) return relation_loss;
    return relation_loss +
           distance_loss_ * cross_entropy(-euclidean_distance(task.prototypes, task.queries), labels);
  }

 private:
  Mlp relation_;
  double distance_loss_;
};

const Registry<HeadMaker> relation_head{"relation", make_head<RelationHead>};

}  // namespace
}  // namespace kshot
