#include "preprocess/regions/proposals.hpp"

#include <cmath>

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <fmt/format.h>

namespace kshot {
namespace {

constexpr std::array<float, 3> anchor_aspects{0.5, 1, 2};
constexpr int64_t anchors_per_cell = anchor_aspects.size();
constexpr int64_t most_proposals = 1000;
constexpr float proposal_overlap = 0.7F;
constexpr float shortest_proposal_side = 1e-3F;

/// A level's most promising anchors in each of N images, on the host.
struct BestAnchors {
  /// [N, K], counting anchors within cells within rows.
  at::Tensor positions;
  /// [N, K] and [N, K, 4].
  at::Tensor logits;
  at::Tensor deltas;
  PictureSize cells;
};

BestAnchors best_anchors(const at::Tensor& predictions) {
  const at::Tensor logits = predictions.slice(3, 0, anchors_per_cell).flatten(1);
  const at::Tensor deltas = predictions.slice(3, anchors_per_cell).reshape({logits.size(0), -1, 4});
  const auto [best, positions] = logits.topk(std::min(most_proposals, logits.size(1)));
  return {positions.cpu(),
          best.cpu(),
          deltas.take_along_dim(positions.unsqueeze(2), 1).cpu(),
          {predictions.size(1), predictions.size(2)}};
}

Box anchor_box(int level, int64_t position, PictureSize cells, PictureSize padded) {
  const auto side = static_cast<float>(32 << level);
  const float stretch = std::sqrt(anchor_aspects[position % anchors_per_cell]);
  const float half_width = std::nearbyint(side / stretch / 2);
  const float half_height = std::nearbyint(side * stretch / 2);
  // The step is rounded down, as in training, so it may be under 64 on the last level.
  const int64_t cell = position / anchors_per_cell;
  const int64_t left = cell % cells.width * (padded.width / cells.width);
  const int64_t top = cell / cells.width * (padded.height / cells.height);
  const auto x = static_cast<float>(left);
  const auto y = static_cast<float>(top);
  return {x - half_width, y - half_height, x + half_width, y + half_height};
}

std::vector<Box> propose(const std::vector<BestAnchors>& levels, int64_t image, PictureSize picture,
                         PictureSize padded) {
  std::vector<Candidate> candidates;
  for (int level = 0; level < std::ssize(levels); ++level) {
    const auto positions = levels[level].positions.accessor<int64_t, 2>();
    const auto logits = levels[level].logits.accessor<float, 2>();
    const auto deltas = levels[level].deltas.accessor<float, 3>();
    for (int64_t i = 0; i < positions.size(1); ++i) {
      const Box anchor = anchor_box(level, positions[image][i], levels[level].cells, padded);
      const auto delta = deltas[image][i];
      const Box box = clip_box(apply_deltas(anchor, {delta[0], delta[1], delta[2], delta[3]}), picture);
      if (has_sides_of(box, shortest_proposal_side)) candidates.push_back({box, logits[image][i], level});
    }
  }
  std::vector<Box> boxes;
  for (const auto& kept : suppress_overlaps(std::move(candidates), proposal_overlap, most_proposals)) {
    boxes.push_back(kept.box);
  }
  return boxes;
}

}  // namespace

ProposalNetwork::ProposalNetwork(const DetectorWeights& weights)
    : predictor_(weights.predictor("rpn.head.cls_logits", "rpn.head.bbox_pred", anchors_per_cell,
                                   pyramid_channels)) {
  const auto next_name = [&] { return fmt::format("rpn.head.conv.{}.0", convs_.size()); };
  while (convs_.empty() || weights.has(next_name())) {
    convs_.push_back(weights.conv(next_name(), "", {pyramid_channels, pyramid_channels, 3}));
  }
}

std::vector<std::vector<Box>> ProposalNetwork::operator()(const Pyramid& pyramid,
                                                          const std::vector<PictureSize>& pictures,
                                                          PictureSize padded) const {
  std::vector<BestAnchors> levels;
  for (at::Tensor maps : pyramid) {
    for (const FrozenConv& conv : convs_) maps = conv(maps, Activation::relu);
    levels.push_back(best_anchors(predictor_(maps, Activation::none)));
  }
  std::vector<std::vector<Box>> boxes(pictures.size());
  at::parallel_for(0, std::ssize(pictures), 1, [&](int64_t begin, int64_t end) {
    for (int64_t image = begin; image < end; ++image)
      boxes[image] = propose(levels, image, pictures[image], padded);
  });
  return boxes;
}

}  // namespace kshot
