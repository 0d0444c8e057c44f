#pragma once

#include <filesystem>
#include <vector>

#include "preprocess/regions/detector_options.hpp"
#include "preprocess/regions/feature_pyramid.hpp"
#include "preprocess/regions/proposals.hpp"
#include "preprocess/regions/roi_align.hpp"

namespace kshot {

/// torchvision's Faster R-CNN ResNet-50-FPN, v1 or v2, for inference.
class Detector {
 public:
  Detector(const std::filesystem::path& weights, const DetectorOptions& options, at::Device device);

  /// `pictures` are uint8 [H, W, 3], of any sizes. Only those that pad to the same size share a batch, so a
  /// picture's regions don't depend on the others.
  std::vector<ImageRegions> detect(const std::vector<at::Tensor>& pictures, int64_t batch_size = 1) const;

 private:
  Detector(const DetectorWeights& weights, const DetectorOptions& options, at::Device device);

  PictureSize resized_size(const at::Tensor& picture) const;
  at::Tensor prepare(const at::Tensor& picture, PictureSize resized, PictureSize padded) const;
  std::vector<ImageRegions> detect_batch(const std::vector<at::Tensor>& pictures, PictureSize padded) const;
  at::Tensor box_features(const at::Tensor& pooled) const;
  std::vector<std::vector<Candidate>> classify(const at::Tensor& features, const std::vector<Roi>& rois,
                                               const std::vector<PictureSize>& sizes) const;

  DetectorOptions options_;
  at::Device device_;
  FeaturePyramid pyramid_;
  ProposalNetwork proposals_;
  std::vector<FrozenConv> head_convs_;
  std::vector<FrozenConv> head_linears_;
  /// With the background, which is class 0.
  int64_t classes_;
  FrozenConv predictor_;
};

}  // namespace kshot
