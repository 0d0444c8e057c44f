#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include "kshot/model/head.hpp"
#include "kshot/model/model.hpp"

namespace kshot {
namespace {

constexpr int64_t ways = 3;
constexpr int64_t support_size = 6;
constexpr int64_t episode_size = 11;
constexpr InputShape inputs{16, 16, ways, 4, 5, 6, 7};

/// Every head and method, each with every part that it can have.
std::vector<std::vector<std::string>> all_models() {
  std::vector<std::vector<std::string>> models{{"method=maml", "maml.test_steps=2"},
                                               {"method=ridge", "ridge.views=4", "ridge.word_shots=1"}};
  for (const auto& metric : Registry<HeadMaker>::names()) {
    models.push_back({"head.metric=" + metric, "conditioning.enabled=true", "context.objects=1",
                      "context.semantics=1", "context.text=1", "context.query_text=true",
                      "words.gate_input=word+query",
                      metric == "matching" ? "words.enabled=false" : "words.enabled=true"});
  }
  return models;
}

std::unique_ptr<Model> random_model(const std::vector<std::string>& overrides) {
  auto model = make_model(settings_from_text(overrides), inputs, at::kCPU);
  for (const auto& [name, tensor] : model->parameters().named()) {
    if (name.ends_with("multiplier")) tensor.fill_(0.5);
    // Near the variance that the untrained convolutions give, so that the features keep their spread.
    if (name.ends_with("running_var")) tensor.fill_(0.2);
  }
  return model;
}

Examples random_examples() {
  const auto sequences = [](int64_t size) {
    return Sequences{at::randn({episode_size, 4, size}), at::randint(5, {episode_size}, at::kLong)};
  };
  return {at::randn({episode_size, inputs.height, inputs.width, 3}), sequences(inputs.region_size),
          sequences(inputs.token_size)};
}

/// The scores of one episode made of these examples.
at::Tensor scores(const Model& model, const Examples& all, const at::Tensor& words,
                  const std::vector<int64_t>& rows) {
  const auto pick = [&](const at::Tensor& values) {
    return values.index_select(0, at::tensor(rows, at::kLong));
  };
  const Examples examples{pick(all.images),
                          {pick(all.regions.values), pick(all.regions.lengths)},
                          {pick(all.text.values), pick(all.text.lengths)}};
  return model
      .solve(model.embed(examples, {}), {1, at::eye(ways).repeat({1, support_size / ways}), words}, {})
      .logits[0];
}

TEST(Inference, AQuerysScoresIgnoreTheOtherQueries) {
  const at::NoGradGuard no_grad;
  at::manual_seed(0);
  for (const auto& overrides : all_models()) {
    SCOPED_TRACE(overrides.front());
    const auto model = random_model(overrides);
    const Examples examples = random_examples();
    const at::Tensor words = at::randn({1, ways, inputs.word_size});
    const at::Tensor together = scores(*model, examples, words, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
    const at::Tensor alone = scores(*model, examples, words, {0, 1, 2, 3, 4, 5, 8});
    const at::Tensor reordered = scores(*model, examples, words, {0, 1, 2, 3, 4, 5, 10, 10, 10, 8});
    EXPECT_TRUE(at::allclose(alone[0], together[2], 1e-4, 1e-4));
    EXPECT_TRUE(at::allclose(reordered[3], together[2], 1e-4, 1e-4));
    EXPECT_FALSE(at::allclose(together[1], together[2], 1e-3, 1e-3));
  }
}

TEST(Inference, AQuerysTextIsUnreadUnlessAskedFor) {
  const at::NoGradGuard no_grad;
  at::manual_seed(0);
  const auto model = random_model({"context.text=1"});
  const Examples examples = random_examples();
  examples.text.lengths.fill_(4);
  const auto score = [&] { return scores(*model, examples, {}, {0, 1, 2, 3, 4, 5, 6}); };
  const at::Tensor before = score();
  examples.text.values[6].normal_();
  EXPECT_TRUE(at::equal(score(), before));
  examples.text.values[0].normal_();
  EXPECT_FALSE(at::equal(score(), before));
}

}  // namespace
}  // namespace kshot
