#include "kshot/predict/predict.hpp"

#include <algorithm>
#include <numeric>

#include <ATen/ATen.h>

#include "kshot/core/error.hpp"
#include "kshot/core/parallel.hpp"
#include "kshot/core/progress.hpp"
#include "kshot/eval/batches.hpp"
#include "kshot/eval/example_source.hpp"
#include "kshot/eval/feed.hpp"
#include "kshot/eval/trained_run.hpp"
#include "kshot/formats/problems.hpp"
#include "kshot/preprocess/own_images.hpp"
#include "kshot/preprocess/pack_text.hpp"
#include "kshot/preprocess/pack_words.hpp"
#include "kshot/regions/detect_regions.hpp"
#include "kshot/regions/detector.hpp"

namespace kshot {
namespace {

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

std::vector<uint8_t> resized_pixels(const OwnImages& own, const InputShape& inputs) {
  const int64_t image_bytes = inputs.height * inputs.width * 3;
  std::vector<uint8_t> pixels(own.images.size() * image_bytes);
  parallel_for_each(std::ssize(own.images), [&](int64_t i) {
    std::ranges::copy(resized(own.images[i].load(), inputs.height, inputs.width).pixels,
                      &pixels[i * image_bytes]);
  });
  return pixels;
}

/// Only a model that was trained to read a query's caption is given it.
ImageTexts captions_of(const OwnImages& own, const PredictRequest& request, const TrainedRun& run) {
  const auto described =
      std::span(own.images).first(run.settings[query_text_key] ? own.images.size() : own.support_size());
  std::vector<std::string> paths;
  for (const auto& image : described) paths.push_back(image.id);
  ImageTexts texts =
      prepare_captions(request.captions, paths, request.glove, run.record.part_details.at("text"));
  std::vector<std::string> bare;
  for (int64_t i = 0; i < std::ssize(paths); ++i) {
    if (texts.tokens_of(i).empty()) bare.push_back(paths[i]);
  }
  if (!bare.empty()) notify(fmt::format("{} images have no text: {}", bare.size(), first_few(bare, 3)));
  texts.starts.resize(own.images.size() + 1, texts.starts.back());
  return texts;
}

ExampleSource::RegionBytes regions_of(const OwnImages& own, const PredictRequest& request,
                                      const RunRecord& record, at::Device device) {
  const DetectionJob job = detection_like(record.part_details.at("regions"), {}, request.detector);
  const Detector detector(job.weights, job.options, device);
  Progress progress("detecting", std::ssize(own.images), "images");
  std::vector<std::string> features;
  for (const auto& image : own.images) {
    RgbImage picture =
        job.packed_pixels ? resized(image.load(), record.inputs.height, record.inputs.width) : image.load();
    features.push_back(
        detector.detect({at::from_blob(picture.pixels.data(), {picture.height, picture.width, 3}, at::kByte)})
            .front()
            .features);
    progress.advance();
  }
  return [features = std::move(features)](int64_t row) { return std::string_view(features[row]); };
}

/// [queries, classes]. Queries don't affect each other, so each batch of them makes an episode with the
/// support set.
at::Tensor logits_of(const Model& model, const ExampleSource& source, const Episodes& episode, int64_t images,
                     const Runtime& runtime) {
  const int64_t support = episode.support_size();
  const int64_t batch = std::max(4 * support, images_per_batch(model.inputs(), runtime.device()));
  const Pass pass{.kernels = runtime.kernels()};
  std::vector<at::Tensor> logits;
  for (int64_t first = support; first < images; first += batch) {
    std::vector<int64_t> rows(support + std::min(batch, images - first));
    std::iota(rows.begin(), rows.begin() + support, 0);
    std::iota(rows.begin() + support, rows.end(), first);
    logits.push_back(model.solve(model.embed(source.examples(rows), pass), episode, pass).logits[0]);
  }
  return at::cat(logits);
}

}  // namespace

Predictions predict(const PredictRequest& request, const World& world) {
  const TrainedRun run = TrainedRun::open(request.run, {"device=" + request.device});
  const InputShape& inputs = run.record.inputs;
  check_files(request, inputs);
  const OwnImages own(request.support, request.queries);
  const std::vector<uint8_t> pixels = resized_pixels(own, inputs);

  Runtime runtime(world, run.settings);
  const at::Device device = runtime.device();
  const auto model = run.load_model(runtime);
  const at::NoGradGuard no_grad;
  Episodes episode{1, membership_of(upload(own.support_labels, device), std::ssize(own.classes)), {}};
  if (inputs.word_size > 0) {
    episode.words =
        upload(prepare_class_vectors(own.classes, request.glove, run.record.part_details.at("words")), device)
            .unsqueeze(0);
  }
  ExampleSource source(runtime, {pixels}, inputs.height, inputs.width);
  if (inputs.token_size > 0) source.add_text(captions_of(own, request, run), run.settings);
  if (inputs.region_size > 0)
    source.add_regions(regions_of(own, request, run.record, device), inputs.region_size);

  const at::Tensor scores =
      logits_of(*model, source, episode, std::ssize(own.images), runtime).softmax(-1).cpu();
  if (!scores.isfinite().all().item<bool>()) throw Failure("the model's scores are not finite");
  Predictions predictions{.classes = own.classes};
  for (int64_t query = 0; query < scores.size(0); ++query) {
    const auto* row = scores[query].data_ptr<float>();
    predictions.images.push_back(own.images[own.support_size() + query].id);
    predictions.scores.emplace_back(row, row + scores.size(1));
  }
  return predictions;
}

}  // namespace kshot
