#include "kshot/model/model.hpp"

#include <ATen/ATen.h>

#include "kshot/core/error.hpp"
#include "kshot/model/head.hpp"

namespace kshot {
namespace {

const Owner with_classification = when_any({when_on("pretrain.epochs"), when_on("auxiliary.enabled")});

const Key<double> rotation_key{
    "pretrain.rotation",
    0,
    Stage::pretrain,
    "weight of a loss for telling how images were turned, wherever the training classes are classified",
    {.min = 0, .neutral_default = true, .owner = with_classification}};

const Key<double> smoothing_key{
    "pretrain.smoothing",
    0,
    Stage::pretrain,
    "the share of each training image's label that is spread over all the classes",
    {.min = 0, .max = 0.99, .neutral_default = true, .owner = with_classification}};

}  // namespace

std::vector<std::string> figure_names(const Outcome& outcome) {
  std::vector<std::string> names;
  for (const auto& figure : outcome.figures) names.push_back(figure.first);
  if (std::ssize(names) > Parameters::most_figures)
    throw Failure("a model may give {} named figures, and this one gives {}", Parameters::most_figures,
                  names.size());
  return names;
}

Network::Network(const Settings& settings, const InputShape& inputs, bool classifies)
    : parameters_(settings[seed_key]),
      inputs_(inputs),
      features_(encoder_plan(settings).shape(settings, inputs)),
      backbone_(encoder_plan(settings).make(parameters_, settings, inputs)),
      rotation_weight_(settings[rotation_key]),
      smoothing_(settings[smoothing_key]) {
  if (!classifies) return;
  classifier_.emplace(parameters_, "classifier", features_.size(), inputs.training_classes);
  if (rotation_weight_ > 0)
    rotation_classifier_.emplace(parameters_, "classifier.turns", features_.size(), 4);
}

Outcome Network::classify(const at::Tensor& images, const at::Tensor& labels, const at::Tensor& rotations,
                          const Pass& pass) const {
  if (!classifier_) throw std::logic_error("this network has no classifier");
  const at::Tensor features = backbone()(images, pass);
  Outcome outcome{.logits = (*classifier_)(features, pass)};
  outcome.loss = at::cross_entropy_loss(outcome.logits, labels, {}, at::Reduction::Mean,
                                        /*ignore_index=*/-100, smoothing_);
  if (rotation_classifier_)
    outcome.loss =
        outcome.loss + rotation_weight_ * cross_entropy((*rotation_classifier_)(features, pass), rotations);
  return outcome;
}

std::unique_ptr<Model> make_model(const Settings& settings, const InputShape& inputs, at::Device device) {
  auto model = Registry<ModelMaker>::find("method", settings[method_key])(settings.effective(), inputs);
  model->parameters().flatten(device);
  return model;
}

}  // namespace kshot
