#include "preprocess/regions/detector.hpp"

#include <map>

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "kshot/ops/layout.hpp"
#include "ops/image_transform.hpp"
#include "preprocess/regions/half_features.hpp"

namespace kshot {
namespace {

constexpr float detection_overlap = 0.5F;
constexpr float shortest_detection_side = 1e-2F;

PictureSize padded_size(PictureSize size) {
  const auto round_up = [](int64_t side) {
    return (side + pyramid_alignment - 1) / pyramid_alignment * pyramid_alignment;
  };
  return {round_up(size.height), round_up(size.width)};
}

/// `detections` are in the pixels of the `resized` picture, and name rows of `features`.
ImageRegions regions_in(const at::Tensor& picture, PictureSize resized,
                        const std::vector<Candidate>& detections, const at::Tensor& features) {
  ImageRegions result{.height = static_cast<int32_t>(picture.size(0)),
                      .width = static_cast<int32_t>(picture.size(1))};
  if (detections.empty()) return result;
  const float x = static_cast<float>(result.width) / static_cast<float>(resized.width);
  const float y = static_cast<float>(result.height) / static_cast<float>(resized.height);
  std::vector<int64_t> rows;
  for (const auto& [box, score, label, row] : detections) {
    result.regions.push_back({{box[0] * x, box[1] * y, box[2] * x, box[3] * y}, score, label});
    rows.push_back(row);
  }
  result.features = half_features(features.index_select(0, at::tensor(rows).to(features.device())));
  return result;
}

}  // namespace

Detector::Detector(const std::filesystem::path& weights, const DetectorOptions& options, at::Device device)
    : Detector(DetectorWeights(weights, options.epsilon, device), options, device) {}

Detector::Detector(const DetectorWeights& weights, const DetectorOptions& options, at::Device device)
    : options_(options),
      device_(device),
      pyramid_(weights),
      proposals_(weights),
      classes_(weights.outputs_of("roi_heads.box_predictor.cls_score")),
      predictor_(weights.predictor("roi_heads.box_predictor.cls_score", "roi_heads.box_predictor.bbox_pred",
                                   classes_, detector_feature_size)) {
  const std::string head = "roi_heads.box_head.";
  if (weights.has(head + "fc6")) {
    head_linears_ = {weights.linear(head + "fc6", detector_feature_size, pyramid_channels, roi_side),
                     weights.linear(head + "fc7", detector_feature_size, detector_feature_size, 1)};
    return;
  }
  for (const char* block : {"0", "1", "2", "3"}) {
    head_convs_.push_back(
        weights.conv(head + block + ".0", head + block + ".1", {pyramid_channels, pyramid_channels, 3}));
  }
  head_linears_ = {weights.linear(head + "5", detector_feature_size, pyramid_channels, roi_side)};
}

std::vector<ImageRegions> Detector::detect(const std::vector<at::Tensor>& pictures,
                                           int64_t batch_size) const {
  const at::NoGradGuard no_gradients;
  std::map<PictureSize, std::vector<size_t>> by_size;
  for (size_t i = 0; i < pictures.size(); ++i) by_size[padded_size(resized_size(pictures[i]))].push_back(i);

  std::vector<ImageRegions> regions(pictures.size());
  for (const auto& [padded, members] : by_size) {
    for (int64_t first = 0; first < std::ssize(members); first += batch_size) {
      const auto indices =
          std::span(members).subspan(first, std::min(batch_size, std::ssize(members) - first));
      std::vector<at::Tensor> batch;
      for (const size_t i : indices) batch.push_back(pictures[i]);
      std::vector<ImageRegions> found = detect_batch(batch, padded);
      for (size_t i = 0; i < found.size(); ++i) regions[indices[i]] = std::move(found[i]);
    }
  }
  return regions;
}

PictureSize Detector::resized_size(const at::Tensor& picture) const {
  const auto height = static_cast<double>(picture.size(0));
  const auto width = static_cast<double>(picture.size(1));
  const double scale = std::min(static_cast<double>(options_.min_size) / std::min(height, width),
                                static_cast<double>(options_.max_size()) / std::max(height, width));
  const auto scaled = [&](double side) { return std::max<int64_t>(1, static_cast<int64_t>(side * scale)); };
  return {scaled(height), scaled(width)};
}

/// [1, padded height, padded width, 3], normalised with ImageNet's statistics.
at::Tensor Detector::prepare(const at::Tensor& picture, PictureSize resized, PictureSize padded) const {
  const at::Tensor mean = at::tensor(at::ArrayRef<float>(imagenet_statistics.mean)).to(device_);
  const at::Tensor deviation = at::tensor(at::ArrayRef<float>(imagenet_statistics.deviation)).to(device_);
  const at::Tensor normalised = picture.to(device_).to(at::kFloat).div_(255).sub_(mean).div_(deviation);
  const at::Tensor scaled = at::upsample_bilinear2d(channels_first(normalised.unsqueeze(0)),
                                                    {resized.height, resized.width}, false);
  return at::constant_pad_nd(scaled.permute({0, 2, 3, 1}),
                             {0, 0, 0, padded.width - resized.width, 0, padded.height - resized.height});
}

std::vector<ImageRegions> Detector::detect_batch(const std::vector<at::Tensor>& pictures,
                                                 PictureSize padded) const {
  std::vector<PictureSize> sizes;
  std::vector<at::Tensor> images;
  for (const at::Tensor& picture : pictures) {
    sizes.push_back(resized_size(picture));
    images.push_back(prepare(picture, sizes.back(), padded));
  }
  const Pyramid pyramid = pyramid_(at::cat(images).contiguous());

  std::vector<Roi> rois;
  const auto proposals = proposals_(pyramid, sizes, padded);
  for (int64_t image = 0; image < std::ssize(proposals); ++image) {
    for (const Box& box : proposals[image]) rois.push_back({image, box});
  }
  const at::Tensor features = rois.empty() ? at::Tensor() : box_features(roi_align(pyramid, rois));
  const auto detections = classify(features, rois, sizes);

  std::vector<ImageRegions> regions;
  for (size_t i = 0; i < pictures.size(); ++i) {
    regions.push_back(regions_in(pictures[i], sizes[i], detections[i], features));
  }
  return regions;
}

/// [R, 7, 7, 256] → [R, 1024].
at::Tensor Detector::box_features(const at::Tensor& pooled) const {
  at::Tensor maps = pooled;
  for (const FrozenConv& conv : head_convs_) maps = conv(maps, Activation::relu);
  maps = maps.view({1, 1, pooled.size(0), -1});
  for (const FrozenConv& linear : head_linears_) maps = linear(maps, Activation::relu);
  return maps.flatten(0, 2);
}

/// Each image's detections. A proposal gives one candidate for every class that scores high enough.
std::vector<std::vector<Candidate>> Detector::classify(const at::Tensor& features,
                                                       const std::vector<Roi>& rois,
                                                       const std::vector<PictureSize>& sizes) const {
  std::vector<std::vector<Candidate>> candidates(sizes.size());
  if (rois.empty()) return candidates;
  const at::Tensor outputs = predictor_(features.unsqueeze(0).unsqueeze(0), Activation::none).flatten(0, 2);
  const at::Tensor probabilities = outputs.slice(1, 0, classes_).softmax(1).cpu();
  const at::Tensor all_deltas = outputs.slice(1, classes_).unflatten(1, {classes_, 4}).cpu();
  const auto scores = probabilities.accessor<float, 2>();
  const auto deltas = all_deltas.accessor<float, 3>();

  for (int64_t row = 0; row < std::ssize(rois); ++row) {
    const auto& [image, proposal] = rois[row];
    for (int32_t label = 1; label < classes_; ++label) {
      if (!(scores[row][label] > options_.min_score)) continue;
      const auto delta = deltas[row][label];
      const Box moved = apply_deltas(proposal, {delta[0] / 10, delta[1] / 10, delta[2] / 5, delta[3] / 5});
      const Box box = clip_box(moved, sizes[image]);
      if (has_sides_of(box, shortest_detection_side))
        candidates[image].push_back({box, scores[row][label], label, row});
    }
  }
  for (auto& own : candidates) own = suppress_overlaps(std::move(own), detection_overlap, options_.max_boxes);
  return candidates;
}

}  // namespace kshot
