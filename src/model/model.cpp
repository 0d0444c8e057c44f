#include "kshot/model/model.hpp"

namespace kshot {

Network::Network(const Settings& settings, const InputShape& inputs, bool classifies)
    : parameters_(settings[seed_key]),
      inputs_(inputs),
      features_(feature_shape(settings, inputs.height, inputs.width)),
      backbone_(parameters_, settings) {
  if (classifies) classifier_.emplace(parameters_, "classifier", features_.size(), inputs.training_classes);
}

at::Tensor Network::classify(const at::Tensor& images, const Pass& pass) const {
  if (!classifier_) throw std::logic_error("this network has no classifier");
  return (*classifier_)(backbone_(images, pass));
}

std::unique_ptr<Model> make_model(const Settings& settings, const InputShape& inputs, at::Device device) {
  auto model = Registry<ModelMaker>::find("method", settings[method_key])(settings, inputs);
  model->parameters().flatten(device);
  return model;
}

}  // namespace kshot
