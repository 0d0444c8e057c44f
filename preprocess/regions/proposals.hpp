#pragma once

#include <vector>

#include "preprocess/regions/boxes.hpp"
#include "preprocess/regions/feature_pyramid.hpp"

namespace kshot {

/// The region proposal network (Ren et al., NeurIPS 2015).
class ProposalNetwork {
 public:
  explicit ProposalNetwork(const DetectorWeights& weights);

  /// Up to 1,000 boxes for each image. `pictures` are the images' sizes before they were `padded`.
  std::vector<std::vector<Box>> operator()(const Pyramid& pyramid, const std::vector<PictureSize>& pictures,
                                           PictureSize padded) const;

 private:
  std::vector<FrozenConv> convs_;
  FrozenConv predictor_;
};

}  // namespace kshot
