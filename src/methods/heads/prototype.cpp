// The nearest prototype: by distance (ProtoNet, Snell et al. 2017), cosine (Meta-Baseline, Chen et al. 2021)
// or Pearson correlation (contextual transfer).

#include <ATen/ATen.h>

#include "kshot/model/head.hpp"
#include "kshot/model/similarity.hpp"

namespace kshot {
namespace {

template <auto Similarity>
class PrototypeHead : public Head {
 public:
  PrototypeHead(Parameters& /*parameters*/, const Settings& /*settings*/, const MapShape& /*features*/) {}

  at::Tensor logits(const Task& task, const Pass& /*pass*/) const override {
    return task.alpha * Similarity(task.prototypes, task.queries);
  }
};

at::Tensor nearness(const at::Tensor& classes, const at::Tensor& queries) {
  return -euclidean_distance(classes, queries);
}

const Registry<HeadMaker> euclidean_head{"euclidean", make_head<PrototypeHead<nearness>>};
const Registry<HeadMaker> cosine_head{"cosine", make_head<PrototypeHead<cosine>>};
const Registry<HeadMaker> pearson_head{"pearson", make_head<PrototypeHead<pearson_correlation>>};
const std::array<Registry<WeightlessHead>, 3> weightless_prototypes{
    {{"euclidean", {}}, {"cosine", {}}, {"pearson", {}}}};

}  // namespace
}  // namespace kshot
