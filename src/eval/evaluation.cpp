#include "kshot/eval/evaluation.hpp"

#include <algorithm>

#include "kshot/core/error.hpp"
#include "kshot/core/program.hpp"
#include "kshot/core/progress.hpp"
#include "kshot/eval/pack_fit.hpp"
#include "kshot/store/identity.hpp"

namespace kshot {

Result blank_result(const TrainedRun& run, const Pack& pack) {
  Result result = run.record.origin;
  result.evaluation_identity = identity(run.settings, pack, Stage::eval, result.files);
  result.source_hash = with_this_build(result.source_hash);
  result.settings = to_json(run.settings);
  result.pack_hash = pack.hash();
  for (auto& [part, hash] : result.pack_parts) hash = pack.part_hash(part);
  if (result.pack_parts != run.record.origin.pack_parts) result.trained_parts = run.record.origin.pack_parts;
  result.evaluated_preparation = pack.preparation();
  result.results.clear();
  return result;
}

Evaluation evaluate(const TrainedRun& run, const Model& model, const Feed& feed, bool keep_logits) {
  const Exam exam = final_exam(run.settings);
  Evaluation evaluation{.papers = draw_papers(exam, feed.pack())};
  feed.runtime().world().on_root([&] {
    check_input_sizes(model.inputs(), feed.shape());
    evaluation.result = blank_result(run, feed.pack());
  });
  evaluation.graded =
      grade(model, feed, exam.split, evaluation.papers, {.interruptible = true, .keep_logits = keep_logits});
  for (const auto& graded : evaluation.graded) evaluation.result.results.push_back(graded.score);
  return evaluation;
}

void Evaluation::store(const RunFolder& folder) const {
  EpisodeCounts counts;
  for (const auto& one : graded) counts.push_back(one.counts);
  folder.write_evaluation(result, counts);
}

std::string with_this_build(const std::string& builds) {
  return builds.ends_with(source_hash()) ? builds : fmt::format("{}+{}", builds, source_hash());
}

void print_result(const Result& result) {
  constexpr double saturation = 0.05;
  for (const auto& score : result.results) {
    fmt::print("{}\n", describe(score));
    const double lambda = score.lambda_mean.value_or(0.5);
    if (lambda < saturation || lambda > 1 - saturation) {
      notify(fmt::format("the gate has saturated at {} shots: the model uses almost only {}", score.shots,
                         lambda < saturation ? "words" : "images"));
    }
  }
  if (result.outside_weights) notify("this model uses outside weights, which may have seen these classes");
}

}  // namespace kshot
