#pragma once

#include <vector>

#include "kshot/eval/grading.hpp"
#include "kshot/eval/trained_run.hpp"

namespace kshot {

struct Evaluation {
  Result result;
  std::vector<Paper> papers;
  std::vector<Graded> graded;

  void store(const RunFolder& folder) const;
};

/// Everything but the scores.
Result blank_result(const TrainedRun& run, const Pack& pack);

/// Scores the run's model under the run's eval settings, on all ranks. Only the root's result is whole.
Evaluation evaluate(const TrainedRun& run, const Model& model, const Feed& feed, bool keep_logits = false);

/// The hashes of the builds in `builds`, joined by '+', with this one among them.
std::string with_this_build(const std::string& builds);

/// A line for each score on stdout, and on stderr whatever a reader of those figures must know.
void print_result(const Result& result);

}  // namespace kshot
