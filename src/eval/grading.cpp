#include "kshot/eval/grading.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include <ATen/ATen.h>

#include "kshot/comm/stop_signal.hpp"
#include "kshot/core/error.hpp"
#include "kshot/core/progress.hpp"
#include "kshot/eval/batches.hpp"
#include "kshot/eval/embedding_table.hpp"
#include "kshot/stats/interval.hpp"

namespace kshot {
namespace {

/// Each has a row for every episode of a paper. Ranks fill their own rows and sum.
struct Answers {
  /// [episodes, Q]. NaN where the scores were not finite.
  at::Tensor predictions;
  /// [episodes, 2]: the means of λ and of λ². Zero without a gate.
  at::Tensor gate_moments;
  at::Tensor logits;
};

int64_t episodes_per_batch(const Model& model, const Feed& feed, const EmbeddingTable& table,
                           const EpisodeShape& shape) {
  const at::Device device = feed.runtime().device();
  if (table.needs_images())
    return std::max<int64_t>(1, images_per_batch(feed.shape(), device) / shape.size());
  // A head may hold a feature vector for every pair of a query and a class.
  const int64_t floats =
      shape.query_size() * shape.ways * model.features().size() + shape.size() * table.floats_per_image();
  return std::max<int64_t>(1, (device.is_cpu() ? int64_t{1} << 22U : int64_t{1} << 28U) / floats);
}

Answers answer(const Model& model, const Feed& feed, const EmbeddingTable& table, const Paper& paper,
               const GradingOptions& options, const std::function<void()>& between_rounds) {
  const at::NoGradGuard no_grad;
  const Runtime& runtime = feed.runtime();
  const int64_t total = std::ssize(paper.episodes);
  Answers answers{at::zeros({total, paper.shape.query_size()}, runtime.device()),
                  at::zeros({total, 2}, runtime.device()),
                  at::zeros({total, paper.shape.query_size(), options.keep_logits ? paper.shape.ways : 0},
                            runtime.device())};
  std::optional<Progress> progress;
  if (options.interruptible && runtime.world().is_root()) progress.emplace("evaluating", total, "episodes");

  const auto solve = [&](Share batch) {
    const auto episodes = std::span(paper.episodes).subspan(batch.first, batch.count);
    const Outcome outcome = model.solve(table.select(rows_of(episodes)), feed.episodes(episodes, paper.shape),
                                        {.kernels = runtime.kernels(), .groups = batch.count});
    const auto own = [&](const at::Tensor& rows) { return rows.narrow(0, batch.first, batch.count); };
    const auto [best, way] = outcome.logits.max(-1);
    own(answers.predictions).copy_(way + 0 * best);
    if (outcome.gate.defined()) {
      const at::Tensor gate = outcome.gate.flatten(1);
      own(answers.gate_moments).copy_(at::stack({gate.mean(1), gate.square().mean(1)}, 1));
    }
    if (options.keep_logits) own(answers.logits).copy_(outcome.logits);
    if (progress) progress->advance(batch.count * runtime.world().size());
  };
  for_each_batch(runtime.world(), total, episodes_per_batch(model, feed, table, paper.shape), solve,
                 between_rounds);

  for (at::Tensor* rows : {&answers.predictions, &answers.gate_moments, &answers.logits}) {
    if (rows->numel() > 0) runtime.sum(*rows);
    *rows = rows->cpu();
  }
  return answers;
}

Interval accuracy_interval(const at::Tensor& counts, int64_t queries) {
  const at::Tensor percent = counts.to(at::kDouble) * 100 / queries;
  return mean_interval({percent.data_ptr<double>(), static_cast<size_t>(percent.numel())});
}

ImageInterval image_interval(const Paper& paper, const at::Tensor& predictions) {
  const auto ways = predictions.accessor<float, 2>();
  std::map<int64_t, ImageTally> by_image;
  for (int64_t episode = 0; episode < paper.ordinary; ++episode) {
    for (int64_t query = 0; query < paper.shape.query_size(); ++query) {
      ImageTally& tally = by_image[paper.episodes[episode].images[paper.shape.support_size() + query]];
      ++tally.queries;
      if (static_cast<int64_t>(ways[episode][query]) == query / paper.shape.queries) ++tally.right;
    }
  }
  std::vector<ImageTally> tallies;
  for (const auto& [image, tally] : by_image) tallies.push_back(tally);
  return {std::ssize(tallies), 100 * interval_over_images(tallies).half_width};
}

Graded mark(const std::string& split, const Paper& paper, const Answers& answers, bool has_gate) {
  const auto [ways, shots, queries] = paper.shape;
  const auto ordinary = [&](const at::Tensor& rows) { return rows.slice(0, 0, paper.ordinary); };
  const at::Tensor counts = (answers.predictions == way_labels(ways, queries, at::kCPU)).sum(1).to(at::kInt);
  const Interval interval = accuracy_interval(ordinary(counts), ways * queries);
  Score score{split, ways, shots, queries, paper.ordinary, interval.mean, interval.half_width, paper.hash};
  if (const at::Tensor rest = counts.slice(0, paper.ordinary); rest.numel() > 1) {
    const Interval disjoint = accuracy_interval(rest, ways * queries);
    score.disjoint = DisjointScore{rest.numel(), disjoint.mean, disjoint.half_width};
  }
  // A handful of episodes can agree by chance, and then their interval has no width.
  constexpr int64_t enough_disjoint = 10;
  if (paper.generalises && std::ssize(paper.episodes) - paper.ordinary < enough_disjoint)
    score.over_images = image_interval(paper, answers.predictions);
  if (has_gate) {
    const at::Tensor moments = ordinary(answers.gate_moments).mean(0, false, at::kDouble);
    score.lambda_mean = moments[0].item<double>();
    score.lambda_spread = (moments[1] - moments[0].square()).clamp_min(0).sqrt().item<double>();
  }
  const auto* first = counts.data_ptr<int32_t>();
  return {score,
          {first, first + paper.ordinary},
          ordinary(answers.predictions).to(at::kLong),
          ordinary(answers.logits)};
}

}  // namespace

std::vector<Graded> grade(const Model& model, const Feed& feed, const std::string& split,
                          const std::vector<Paper>& papers, const GradingOptions& options) {
  const World& world = feed.runtime().world();
  const auto between_rounds = [&] {
    world.together([&] {
      if (options.interruptible) stop_if_requested();
    });
  };
  std::vector<bool> wanted(feed.pack().image_count());
  for (const auto& paper : papers) {
    for (const auto& episode : paper.episodes) {
      for (const int64_t row : episode.images) wanted[row] = true;
    }
  }
  const EmbeddingTable table(model, feed, wanted, between_rounds);

  std::vector<Graded> graded;
  for (const auto& paper : papers) {
    const Answers answers = answer(model, feed, table, paper, options, between_rounds);
    world.on_root([&] {
      if (answers.predictions.isnan().any().item<bool>()) {
        throw Failure("the model's scores are not finite, so its training diverged; lower optimizer.lr");
      }
    });
    graded.push_back(mark(split, paper, answers, model.inputs().word_size > 0));
  }
  return graded;
}

std::string describe(const Score& score) {
  std::string line =
      fmt::format("{}, {}-way {}-shot: {:.2f} ± {:.2f} (95% interval over {} episodes)", score.split,
                  score.ways, score.shots, score.accuracy, score.ci95, score.episodes);
  if (score.lambda_mean && score.lambda_spread) {
    line += fmt::format(", λ {:.2f} (standard deviation {:.2f})", *score.lambda_mean, *score.lambda_spread);
  }
  return line;
}

}  // namespace kshot
