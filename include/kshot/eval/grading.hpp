#pragma once

#include <string>
#include <vector>

#include "kshot/eval/exam.hpp"
#include "kshot/eval/feed.hpp"
#include "kshot/model/model.hpp"
#include "kshot/store/result.hpp"

namespace kshot {

struct Graded {
  Score score;
  /// For each ordinary episode: how many queries were right.
  std::vector<int32_t> counts;
  /// On the CPU, for the ordinary episodes: the way that each query was given [episodes, Q] and, if they were
  /// asked for, the scores [episodes, Q, W].
  at::Tensor predictions;
  at::Tensor logits;
};

struct GradingOptions {
  /// Show progress, and throw Stopped when a stop is requested.
  bool interruptible = false;
  bool keep_logits = false;
};

/// Scores the model on all ranks. Each gets the whole answer: one for each paper.
std::vector<Graded> grade(const Model& model, const Feed& feed, const std::string& split,
                          const std::vector<Paper>& papers, const GradingOptions& options = {});

/// One line that says what its ± is.
std::string describe(const Score& score);

}  // namespace kshot
