// Trains a ProtoNet, fits the mean of the training features, and lets the queries refine the prototypes.

#include <ATen/ATen.h>

#include "kshot/model/head.hpp"
#include "kshot/model/model.hpp"
#include "kshot/model/similarity.hpp"

namespace kshot {
namespace {

const Key<int64_t> rounds_key{"refined.rounds",
                              2,
                              Stage::train,
                              "rounds of soft k-means on the queries",
                              {.min = 0, .owner = when("method", "refined")}};

class RefinedModel : public Model {
 public:
  RefinedModel(const Settings& settings, const InputShape& inputs)
      : Model(settings, inputs),
        rounds_(settings[rounds_key]),
        centre_(parameters().add("refined.centre", at::zeros({features().size()}), Role::fixed).value) {}

  // The first phase.
  Outcome learn(const Examples& examples, const Episodes& episodes, const at::Tensor& labels,
                const Pass& pass) const override {
    const at::Tensor features = backbone()(examples.images, pass);
    const at::Tensor prototypes = episodes.prototypes(episodes.support(features));
    const at::Tensor logits = -euclidean_distance(prototypes.unsqueeze(1), episodes.queries(features));
    return {.logits = logits, .loss = cross_entropy(logits, labels)};
  }

  // The second phase.
  void fit(const std::function<TrainingClasses()>& training_classes) const override {
    centre_.copy_(at::cat(training_classes().features).mean(0));
  }

  Embeddings embed(const Examples& examples, const Pass& pass) const override {
    return {.features = backbone()(examples.images, pass)};
  }

  // The head.
  Outcome solve(const Embeddings& embeddings, const Episodes& episodes, const Pass& /*pass*/) const override {
    const at::Tensor features = embeddings.features - centre_;
    const at::Tensor queries = episodes.queries(features);
    const at::Tensor support_sums = episodes.membership.matmul(episodes.support(features));
    const auto logits = [&](const at::Tensor& sums) { return 10 * cosine(sums.unsqueeze(1), queries); };
    at::Tensor sums = support_sums;
    for (int64_t round = 0; round < rounds_; ++round)
      sums = support_sums + logits(sums).softmax(-1).transpose(1, 2).bmm(queries);
    return {.logits = logits(sums), .figures = {{"confidence", logits(sums).softmax(-1).amax(-1)}}};
  }

  bool transductive() const override { return rounds_ > 0; }

 private:
  int64_t rounds_;
  at::Tensor centre_;
};

std::vector<Phase> refined_phases(const Settings& /*settings*/) {
  return {{"train", Phase::Kind::episodes}, {"fit", Phase::Kind::fit, "refined."}};
}

const Registry<ModelMaker> refined_model{"refined", make_method<RefinedModel>};
const Registry<MethodPlan> refined_plan{"refined", {.phases = refined_phases}};

}  // namespace
}  // namespace kshot
