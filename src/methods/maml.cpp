// MAML (Finn et al. 2017). Batch norm takes the support set's statistics, so that queries stay independent.

#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include "kshot/core/error.hpp"
#include "kshot/model/head.hpp"
#include "kshot/model/model.hpp"

namespace kshot {
namespace {

const Key<int64_t> inner_steps_key{"maml.steps",
                                   5,
                                   Stage::train,
                                   "gradient steps on the support set in training",
                                   {.min = 1, .max = 1000, .owner = when("method", "maml")}};
const Key<int64_t> test_steps_key{"maml.test_steps",
                                  10,
                                  Stage::train,
                                  "the same in validation and evaluation",
                                  {.min = 1, .max = 1000, .owner = when("method", "maml")}};
const Key<double> inner_rate_key{
    "maml.lr", 0.01, Stage::train, "the size of those steps", {.min = 0, .owner = when("method", "maml")}};
const Key<bool> second_order_key{"maml.second_order",
                                 true,
                                 Stage::train,
                                 "differentiate through those steps",
                                 {.owner = when("method", "maml")}};

const Registry<SettingsCheck> maml_check{
    "maml", [](const Settings& settings) {
      if (settings[method_key] != "maml") return;
      if (settings.get("eval.ways") != settings.get("episode.ways") ||
          settings.get("train.validation_ways") != settings.get("episode.ways")) {
        throw InputError(
            "method = \"maml\" has one output for each way, so eval.ways must equal episode.ways");
      }
    }};

class Maml : public Model {
 public:
  Maml(const Settings& settings, const InputShape& inputs)
      : Model(settings, inputs),
        output_(parameters(), "head.output", features().size(), inputs.ways),
        steps_(settings[inner_steps_key]),
        test_steps_(settings[test_steps_key]),
        rate_(settings[inner_rate_key]),
        second_order_(settings[second_order_key]) {}

  Outcome learn(const Examples& examples, const Episodes& episodes, const at::Tensor& labels,
                const Pass& pass) const override {
    const at::Tensor logits = adapt_and_score(examples.images, episodes, pass, steps_, second_order_);
    return {.logits = logits, .loss = cross_entropy(logits, labels)};
  }

  Embeddings embed(const Examples& examples, const Pass& /*pass*/) const override {
    return {.trunk = examples.images};
  }

  Outcome solve(const Embeddings& embeddings, const Episodes& episodes, const Pass& pass) const override {
    return {.logits = adapt_and_score(embeddings.trunk, episodes, pass, test_steps_, false)};
  }

 private:
  at::Tensor logits_of(const at::Tensor& images, const Pass& pass) const {
    return output_(backbone()(images, pass), pass);
  }

  /// `pass` with the weights after gradient descent on one episode's support set.
  Pass adapted(Pass pass, const at::Tensor& support, const at::Tensor& labels, int64_t steps,
               bool second_order) const {
    const at::AutoGradMode with_gradients(true);
    std::vector<at::Tensor> initial = parameters().trainable("backbone.");
    initial.insert(initial.end(), {output_.weight(), output_.bias()});
    std::vector<at::Tensor> weights = initial;
    if (second_order) pass.kernels = Kernels::reference;
    for (int64_t step = 0;; ++step) {
      for (size_t i = 0; i < initial.size(); ++i) pass.adapted[initial[i].unsafeGetTensorImpl()] = weights[i];
      if (step == steps) return pass;
      const at::Tensor loss = cross_entropy(logits_of(support, pass), labels);
      const auto gradients = torch::autograd::grad({loss}, weights, {}, second_order, second_order);
      for (size_t i = 0; i < weights.size(); ++i) weights[i] = weights[i].sub(gradients[i], rate_);
    }
  }

  at::Tensor adapt_and_score(const at::Tensor& images, const Episodes& episodes, const Pass& outer,
                             int64_t steps, bool second_order) const {
    if (episodes.ways() != inputs().ways) {
      throw InputError("this MAML model tells {} classes apart, not {}", inputs().ways, episodes.ways());
    }
    const int64_t support_size = episodes.support_size();
    std::vector<at::Tensor> logits;
    for (const at::Tensor& episode : episodes.by_episode(images).unbind()) {
      Pass pass = adapted({.kernels = outer.kernels, .group_statistics = true},
                          episode.slice(0, 0, support_size), episodes.support_labels(), steps, second_order);
      pass.statistics_images = support_size;
      pass.moment_weight = outer.moment_weight;
      logits.push_back(logits_of(episode, pass));
    }
    return episodes.queries(at::cat(logits));
  }

  Linear output_;
  int64_t steps_;
  int64_t test_steps_;
  double rate_;
  bool second_order_;
};

const Registry<ModelMaker> maml{"maml", make_method<Maml>};
const Registry<MethodPlan> maml_plan{"maml", {.components = {}}};

}  // namespace
}  // namespace kshot
