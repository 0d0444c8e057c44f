#include "kshot/eval/evaluation.hpp"

#include <algorithm>

#include "kshot/core/error.hpp"
#include "kshot/core/program.hpp"
#include "kshot/core/progress.hpp"
#include "kshot/eval/out_of_memory.hpp"
#include "kshot/eval/pack_fit.hpp"
#include "kshot/store/identity.hpp"

namespace kshot {
namespace {

std::string describe_on_new_images(const Score& score) {
  if (score.over_images) {
    return fmt::format("; on new images ± {:.1f} (over {} images)", score.over_images->ci95,
                       score.over_images->images);
  }
  if (!score.disjoint) return "";
  return fmt::format("; on new images {:.1f} ± {:.1f} (over {} episodes that share no image)",
                     score.disjoint->accuracy, score.disjoint->ci95, score.disjoint->episodes);
}

}  // namespace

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
  Evaluation evaluation;
  feed.runtime().world().on_root([&] {
    check_input_sizes(model.inputs(), feed.shape());
    evaluation.result = blank_result(run, feed.pack());
  });
  explain_out_of_memory("lower eval.cache_mb, eval.ways, eval.shots, eval.queries or eval.episodes", [&] {
    evaluation.papers = draw_papers(exam, feed.pack());
    evaluation.graded = grade(model, feed, exam.split, evaluation.papers,
                              {.interruptible = true, .keep_logits = keep_logits});
  });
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
  for (const auto& score : result.results) {
    fmt::print("{}{}\n", describe(score), describe_on_new_images(score));
    if (has_saturated_gate(result, score)) {
      notify(fmt::format("the gate has saturated at {} shots: the model uses almost only {}", score.shots,
                         score.lambda_mean < 0.5 ? "words" : "images"));
    }
  }
  if (result.outside_weights) notify("this model uses outside weights, which may have seen these classes");
  if (result.evaluated_preparation.contains("kept_copies"))
    notify("this pack was made with --keep-copies, so a query may be a copy of a support or training image");
}

}  // namespace kshot
