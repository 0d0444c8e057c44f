#include "kshot/eval/export.hpp"

#include <ATen/ATen.h>

#include "kshot/core/error.hpp"
#include "kshot/core/files.hpp"
#include "kshot/core/progress.hpp"
#include "kshot/eval/batches.hpp"
#include "kshot/eval/evaluation.hpp"
#include "kshot/eval/out_of_memory.hpp"
#include "kshot/eval/pack_fit.hpp"
#include "kshot/formats/hdf5.hpp"

namespace kshot {
namespace {

constexpr int64_t export_format = 1;

/// [images of the pack, D] on the CPU: unconditioned, with running statistics.
at::Tensor features_of_pack(const Model& model, const Feed& feed) {
  const at::NoGradGuard no_grad;
  const Runtime& runtime = feed.runtime();
  const int64_t images = feed.pack().image_count();
  const auto features_of = [&](Share batch) {
    std::vector<int64_t> rows(batch.count);
    std::iota(rows.begin(), rows.end(), batch.first);
    return model.image_features(feed.images(rows), {.kernels = runtime.kernels()});
  };
  const at::Tensor features = at::zeros({images, features_of({0, 1}).size(1)}, runtime.device());
  std::optional<Progress> progress;
  if (runtime.world().is_root()) progress.emplace("embedding", images, "images");
  const auto embed = [&](Share batch) {
    features.narrow(0, batch.first, batch.count).copy_(features_of(batch));
    if (progress) progress->advance(batch.count * runtime.world().size());
  };
  for_each_batch(runtime.world(), images, images_per_batch(feed.shape(), runtime.device()), embed,
                 [&] { runtime.world().together([] {}); });
  runtime.sum(features);
  return features.cpu();
}

void write_floats(Hdf5Writer& file, const std::string& name, const at::Tensor& values) {
  const at::Tensor dense = values.contiguous();
  file.create(name, elements_of<float>, dense.sizes().vec());
  file.write_rows(name, 0, bytes_of(std::span(dense.data_ptr<float>(), dense.numel())));
}

void write_pack_index(Hdf5Writer& file, const Pack& pack) {
  std::vector<int64_t> labels;
  std::vector<std::string> classes;
  std::vector<std::string> splits;
  for (const PackClass& one : pack.classes()) {
    labels.resize(labels.size() + one.images, std::ssize(classes));
    classes.push_back(one.id);
    splits.push_back(one.split);
  }
  file.write("labels", labels);
  file.write_strings("ids", pack.image_ids());
  file.write_strings("classes", classes);
  file.write_strings("splits", splits);
}

std::string group_of(const Paper& paper) { return fmt::format("{}-shot/", paper.shape.shots); }

void write_episodes(Hdf5Writer& file, const Paper& paper) {
  std::vector<int64_t> classes;
  std::vector<int64_t> support;
  std::vector<int64_t> queries;
  for (const Episode& episode : std::span(paper.episodes).first(paper.ordinary)) {
    const auto first_query = episode.images.begin() + paper.shape.support_size();
    classes.insert(classes.end(), episode.classes.begin(), episode.classes.end());
    support.insert(support.end(), episode.images.begin(), first_query);
    queries.insert(queries.end(), first_query, episode.images.end());
  }
  const std::string group = group_of(paper);
  file.write(group + "classes", classes, {paper.ordinary, paper.shape.ways});
  file.write(group + "support", support, {paper.ordinary, paper.shape.ways, paper.shape.shots});
  file.write(group + "queries", queries, {paper.ordinary, paper.shape.ways, paper.shape.queries});
  file.write_strings(group + "episodes_hash", std::array{paper.hash});
}

void write_scores(Hdf5Writer& file, const Paper& paper, const Graded& graded) {
  write_floats(file, group_of(paper) + "logits",
               graded.logits.unflatten(1, {paper.shape.ways, paper.shape.queries}));
  write_floats(file, group_of(paper) + "accuracy",
               at::tensor(graded.counts) * 100.0 / paper.shape.query_size());
}

struct Exported {
  at::Tensor features;
  /// Without scores it has only the papers, and a result that describes the run.
  Evaluation evaluation;
};

void write_export(const fs::path& path, const Exported& exported, const Pack& pack) {
  const auto& [result, papers, graded] = exported.evaluation;
  Hdf5Writer file(path);
  file.write("format_version", std::vector{export_format});
  file.write_strings("result", std::array{nlohmann::json(result).dump()});
  write_pack_index(file, pack);
  if (exported.features.defined()) write_floats(file, "features", exported.features);
  for (const Paper& paper : papers) write_episodes(file, paper);
  for (size_t i = 0; i < graded.size(); ++i) write_scores(file, papers[i], graded[i]);
  file.close();
}

}  // namespace

void check_request(const ExportRequest& request) {
  if (!request.features && !request.episodes && !request.scores) {
    throw InputError("say what to export: --features, --episodes, --scores, or several of them");
  }
  if (fs::is_directory(request.out))
    throw InputError("{} is a folder; --out names the file to write", request.out.string());
  if (fs::exists(request.out) && !request.replace) {
    throw InputError("{} exists; choose another --out, or overwrite it with --replace", request.out.string());
  }
  const TrainedRun run = TrainedRun::open(request.run, request.overrides);
  const Pack pack = run.pack(request.pack);
  check_pack_fits(run, pack);
  if (request.episodes || request.scores) check_evaluation(run, pack);
}

void export_run(const ExportRequest& request, const World& world) {
  const TrainedRun run = TrainedRun::open(request.run, request.overrides);
  Runtime runtime(world, run.settings);
  const auto model = run.load_model(runtime);
  const Feed feed(runtime, run.pack(request.pack), run.settings);

  Exported exported{.evaluation = {.result = blank_result(run, feed.pack())}};
  if (request.scores) {
    exported.evaluation = evaluate(run, *model, feed, /*keep_logits=*/true);
  } else if (request.episodes) {
    exported.evaluation.papers = draw_papers(final_exam(run.settings), feed.pack());
  }
  if (request.features) {
    explain_out_of_memory("export the features of a smaller pack, with --data",
                          [&] { exported.features = features_of_pack(*model, feed); });
  }
  world.on_root([&] {
    fs::create_directories(fs::absolute(request.out).parent_path());
    replace_file(request.out,
                 [&](const fs::path& temporary) { write_export(temporary, exported, feed.pack()); });
  });
}

}  // namespace kshot
