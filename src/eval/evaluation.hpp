#pragma once

#include <vector>

#include "eval/scoring.hpp"
#include "run/trained_run.hpp"

namespace kshot {

struct Evaluation {
  Result result;
  std::vector<EpisodeSet> sets;
  std::vector<ScoredEpisodes> scored;

  void store(const RunFolder& folder) const;
};

/// Everything but the scores.
Result blank_result(const TrainedRun& run, const Pack& pack);

/// Scores the run's model under the run's eval settings, on all ranks. Only the root's result is whole.
Evaluation evaluate(const TrainedRun& run, const Model& model, const Loader& loader,
                    bool keep_logits = false);

/// A line for each score on stdout, and on stderr whatever a reader of those figures must know.
void print_result(const Result& result);

}  // namespace kshot
