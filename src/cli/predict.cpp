#include "predict/predict.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "comm/launch.hpp"
#include "core/progress.hpp"
#include "formats/json.hpp"
#include "kshot/cli/command.hpp"

namespace kshot {
namespace {

void print_predictions(const Predictions& predictions, bool as_json) {
  nlohmann::json rows;
  for (size_t i = 0; i < predictions.images.size(); ++i) {
    const auto& scores = predictions.scores[i];
    const auto best = std::ranges::max_element(scores);
    const std::string& label = predictions.classes[best - scores.begin()];
    if (!as_json) fmt::print("{}\t{}\t{:.3f}\n", predictions.images[i], label, *best);
    rows.push_back({{"image", predictions.images[i]}, {"label", label}});
    for (size_t way = 0; way < scores.size(); ++way)
      rows.back()["scores"][predictions.classes[way]] = scores[way];
  }
  if (as_json)
    fmt::print("{}\n", json_text(nlohmann::json{{"predictions", rows},
                                                {"skipped", predictions.skipped},
                                                {"transductive", predictions.transductive}},
                                 2));
  if (predictions.transductive)
    notify("this model is transductive: an image's label depends on the other images");
}

void predict_labels(const Arguments& arguments) {
  const PredictRequest request{.run = arguments.operands[0],
                               .support = arguments.text("support"),
                               .queries = {arguments.operands.begin() + 1, arguments.operands.end()},
                               .glove = arguments.text("glove"),
                               .captions = arguments.text("captions"),
                               .detector = arguments.text("detector"),
                               .device = arguments.text("device", "auto"),
                               .skip_bad = arguments.has("skip-bad"),
                               .bits = arguments.integer("bits", 8, 16)};
  run_on_ranks({.ranks = 1}, [&](const World& world) {
    print_predictions(predict(request, world), arguments.has("json"));
  });
}

const Registry<Command> predict_command{
    "predict",
    {.summary = "label images, or folders of them, from a few examples of each class",
     .operands = {"RUN", "IMAGE..."},
     .options = {{"support", "DIR", "a folder of examples for each class, named after it", true},
                 {"glove", "FILE", "the word vectors that the model was trained with"},
                 {"captions", "PATH", "the images' text, if the model reads text"},
                 {"detector", "WEIGHTS", "the detector that it was trained with, if it reads regions"},
                 {"device", "NAME", "auto, cpu or cuda"},
                 {"skip-bad", "", "pass over the images that can't be read"},
                 {"bits", "N", "how many bits of 16-bit images are in use (default: as in training)"},
                 {"json", "", "print every class's score, as JSON"}},
     .run = predict_labels}};

}  // namespace
}  // namespace kshot
