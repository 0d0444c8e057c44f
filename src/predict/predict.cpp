#include "predict/predict.hpp"

#include <algorithm>
#include <numeric>

#include <ATen/ATen.h>

#include "core/progress.hpp"
#include "data/batches.hpp"
#include "data/example_source.hpp"
#include "data/loader.hpp"
#include "eval/embedding_table.hpp"
#include "formats/image.hpp"
#include "formats/problems.hpp"
#include "kshot/core/error.hpp"
#include "predict/equal_shots.hpp"
#include "predict/own_images.hpp"
#include "preprocess/regions/detect_regions.hpp"
#include "preprocess/regions/detector.hpp"
#include "preprocess/text/pack_text.hpp"
#include "preprocess/text/pack_words.hpp"
#include "run/trained_run.hpp"
#include "runtime/out_of_memory.hpp"

namespace kshot {
namespace {

/// kshot can't compute such vectors for new images or names.
void check_reads_files(const RunRecord& record) {
  for (const auto& [part, details] : record.part_details) {
    if (!details.value("imported", false)) continue;
    throw InputError(
        "this model reads {} that were imported, so it can only score a pack that has them; use 'kshot "
        "export --scores --data PACK'",
        part);
  }
}

void check_files(const PredictRequest& request, const InputShape& inputs) {
  const auto check = [](bool needed, const fs::path& file, std::string_view option, std::string_view what) {
    if (needed && file.empty()) throw InputError("this model reads {}, so it needs {}", what, option);
    if (!needed && !file.empty())
      notify(fmt::format("this model reads no {}, so {} has no effect", what, option));
  };
  check(inputs.word_size > 0 || inputs.token_size > 0, request.glove, "--glove", "word vectors");
  check(inputs.token_size > 0, request.captions, "--captions", "text");
  check(inputs.region_size > 0, request.detector, "--detector", "regions");
}

/// Only a model that was trained to read a query's caption is given it.
ImageTexts captions_of(const OwnImages& own, const PredictRequest& request, const TrainedRun& run) {
  const auto described =
      std::span(own.files).first(run.settings[query_text_key] ? own.files.size() : own.support_size());
  std::vector<std::string> paths;
  for (const auto& image : described) paths.push_back(image.name);
  ImageTexts texts =
      prepare_captions(request.captions, paths, request.glove, run.record.part_details.at("text"));
  std::vector<std::string> bare;
  for (int64_t i = 0; i < std::ssize(paths); ++i) {
    if (texts.tokens_of(i).empty()) bare.push_back(paths[i]);
  }
  if (!bare.empty()) notify(fmt::format("{} images have no text: {}", bare.size(), first_few(bare, 3)));
  texts.starts.resize(own.files.size() + 1, texts.starts.back());
  return texts;
}

ExampleSource::RegionBytes regions_of(const OwnImages& own, const PredictRequest& request,
                                      const RunRecord& record, at::Device device) {
  const DetectionJob job = detection_like(record.part_details.at("regions"), {}, request.detector);
  const Detector detector(job.weights, job.options, device);
  Progress progress("detecting", std::ssize(own.files), "images");
  std::vector<std::string> features;
  for (const auto& image : own.files) {
    RgbImage picture = read_image(image.path, request.bits.value_or(16));
    if (job.packed_pixels) picture = resized(std::move(picture), record.inputs.height, record.inputs.width);
    features.push_back(
        detector.detect({at::from_blob(picture.pixels.data(), {picture.height, picture.width, 3}, at::kByte)})
            .front()
            .features);
    progress.advance();
  }
  return [features = std::move(features)](int64_t row) { return std::string_view(features[row]); };
}

Embeddings joined(std::vector<Embeddings> parts) {
  Embeddings whole = parts.front();
  for (size_t i = 0; i < whole.tensors().size(); ++i) {
    if (!whole.tensors().at(i)->defined()) continue;
    std::vector<at::Tensor> pieces;
    for (Embeddings& part : parts) pieces.push_back(*part.tensors().at(i));
    *whole.tensors().at(i) = at::cat(pieces);
  }
  return whole;
}

Embeddings embed_rows(const Model& model, const ExampleSource& source, Share rows, const Runtime& runtime) {
  const auto embed = [&](Share batch) {
    std::vector<int64_t> own(batch.count);
    std::iota(own.begin(), own.end(), rows.first + batch.first);
    return model.embed(source.examples(own), {.kernels = runtime.kernels()});
  };
  return embed_in_batches(runtime, model.inputs(), rows.count, embed, [] {});
}

/// [queries, classes]: the mean over subsets of the support set that have equally many examples of each
/// class. Each batch of queries makes an episode with each subset. A transductive model gets them all at
/// once.
at::Tensor logits_of(const Model& model, const ExampleSource& source, const OwnImages& own,
                     const at::Tensor& words, const Runtime& runtime) {
  const int64_t ways = std::ssize(own.classes);
  const int64_t support_size = own.support_size();
  std::vector<int64_t> counts(ways);
  for (const auto& file : std::span(own.files).first(support_size)) ++counts[file.label];
  const auto subsets = equal_shot_subsets(counts);
  const int64_t shots = std::ranges::min(counts);
  const Episodes episode{1, membership_of(way_labels(ways, shots, runtime.device()), ways), words};
  const Embeddings support = embed_rows(model, source, {0, support_size}, runtime);

  std::vector<at::Tensor> logits;
  const auto label = [&](Share batch) {
    const Embeddings embedded = embed_rows(model, source, {support_size + batch.first, batch.count}, runtime);
    at::Tensor sum = at::zeros({batch.count, ways}, runtime.device());
    for (const auto& subset : subsets) {
      const Embeddings both = joined({support.select(upload(subset, runtime.device())), embedded});
      sum += model.solve(both, episode, {.kernels = runtime.kernels()}).logits[0];
    }
    logits.push_back(sum / std::ssize(subsets));
  };
  const int64_t queries = std::ssize(own.files) - support_size;
  const int64_t batch_size =
      model.transductive() ? queries
                           : std::max(4 * ways * shots, images_per_batch(model.inputs(), runtime.device()));
  for_each_batch(runtime.world(), queries, batch_size, label, [] {});
  return at::cat(logits);
}

Predictions label_queries(PredictRequest request, const World& world) {
  const TrainedRun run = TrainedRun::open(request.run, {"device=" + request.device});
  const InputShape& inputs = run.record.inputs;
  check_reads_files(run.record);
  check_files(request, inputs);
  const nlohmann::json& preparation = run.record.origin.trained_preparation;
  if (!request.bits && preparation.contains("bits")) request.bits = preparation["bits"].get<int>();
  const OwnImages own(request, inputs.height, inputs.width);

  Runtime runtime(world, run.settings);
  const at::Device device = runtime.device();
  const auto model = run.load_model(runtime);
  const at::NoGradGuard no_grad;
  at::Tensor words;
  if (inputs.word_size > 0) {
    words =
        upload(prepare_class_vectors(own.classes, request.glove, run.record.part_details.at("words")), device)
            .unsqueeze(0);
  }
  ExampleSource source(runtime, {own.pixels}, inputs.height, inputs.width);
  if (inputs.token_size > 0) source.add_text(captions_of(own, request, run), run.settings);
  if (inputs.region_size > 0)
    source.add_regions(regions_of(own, request, run.record, device), inputs.region_size);

  const at::Tensor scores = logits_of(*model, source, own, words, runtime).softmax(-1).cpu();
  if (!scores.isfinite().all().item<bool>()) throw Failure("the model's scores are not finite");
  Predictions predictions{
      .classes = own.classes, .skipped = own.skipped, .transductive = model->transductive()};
  const auto queries = std::span(own.files).subspan(own.support_size());
  for (int64_t query = 0; query < scores.size(0); ++query) {
    const auto* row = scores[query].data_ptr<float>();
    predictions.images.push_back(queries[query].name);
    predictions.scores.emplace_back(row, row + scores.size(1));
  }
  return predictions;
}

}  // namespace

Predictions predict(const PredictRequest& request, const World& world) {
  Predictions predictions;
  explain_out_of_memory("give fewer images to label at once, or fewer examples in --support",
                        [&] { predictions = label_queries(request, world); });
  return predictions;
}

}  // namespace kshot
