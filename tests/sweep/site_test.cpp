#include "sweep/site.hpp"

#include <gtest/gtest.h>

#include "kshot/core/error.hpp"
#include "kshot/core/random.hpp"
#include "sweep/job_script.hpp"
#include "sweep/shell.hpp"

namespace kshot {
namespace {

Site site_from(const std::string& text) { return read_site({"site.toml", text}); }

std::string complaint_about(const std::string& text) {
  try {
    site_from(text);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST(Site, ReadsEachOfSlurmsFormsOfTime) {
  const std::map<std::string, int64_t> seconds{
      {"90", 5400},        {"'2:30'", 150},          {"04:00:00", 14400},    {"'1-2'", 93600},
      {"'1-0:30'", 88200}, {"'2-00:00:01'", 172801}, {"'48:00:00'", 172800}, {"'UNLIMITED'", INT64_MAX}};
  for (const auto& [time, expected] : seconds)
    EXPECT_EQ(site_from("time = " + time).time_limit_seconds(), expected) << time;
}

TEST(Site, ReadsOptionsAsPeoplePasteThem) {
  EXPECT_EQ(
      site_from(R"(sbatch = ["--qos high", "#SBATCH --comment='a b'", "-C a100", "--exclusive"])").sbatch,
      (Strings{"--qos=high", "--comment=a b", "-Ca100", "--exclusive"}));
}

TEST(Site, NamesEachMistake) {
  const std::map<std::string, std::string> messages{
      {"\nnode = 2", "site.toml:2: unknown site key 'node'; did you mean 'nodes'"},
      {"time = '4h'", "time must be"},
      {"nodes = 0", "from 1"},
      {"# nothing", "is empty"},
      {"mem = 32", "unit"},
      {"partition = \"a\\nb\"", "without spaces"},
      {"sbatch = ['--array=0-3']", "itself"},
      {"sbatch = ['--gres=gpu:1']", "gpus_per_node"},
      {"sbatch = ['--gpus-per-task=1']", "gpus_per_run"},
      {"launcher_options = ['--gpu-bind=closest']", "gpus_per_run"},
      {"sbatch = ['--cpus-per-gpu=8']", "use cpus_per_task"},
      {"gpus_per_run = 2", "needs gpus_per_node"},
      {"gpus_per_node = 8\ngpus_per_run = 5", "must divide"},
      {"nodes = 2\nruns_per_gpu = 2", "one rank"}};
  for (const auto& [text, message] : messages)
    EXPECT_NE(complaint_about(text).find(message), std::string::npos) << text;
}

TEST(Site, TheExamplesAskForGpusByTheNode) {
  const std::map<std::string, std::pair<int, int64_t>> examples{
      {"cpu", {1, 0}}, {"one-gpu", {1, 1}}, {"eight-gpus", {8, 1}}, {"two-nodes", {8, 1}}};
  for (const auto& [name, expected] : examples) {
    const Site site = load_site(name);
    const JobScript script = make_job_script(site, JobLayout(site, site.ranks_per_run()),
                                             {.folder = "/sweep"}, {}, {}, "kshot", {});
    const auto gres = std::ranges::count(script.options, fmt::format("--gres=gpu:{}", site.ranks_per_node));
    EXPECT_EQ(std::pair(site.ranks_per_run(), gres), expected) << name;
  }
}

TEST(JobLayout, AnyRunsFillTheirNodesAndShareNoGpu) {
  Random random(0, "layouts");
  for (int trial = 0; trial < 500; ++trial) {
    const Site site =
        site_from(fmt::format("nodes = {}\ngpus_per_node = {}", 1 + random.below(4), 1 + random.below(8)));
    const JobTask task{.useful_ranks = 1 + random.below(40)};
    const JobLayout layout(site, task.ranks(site.ranks_per_run()));
    ASSERT_LE(layout.ranks, task.useful_ranks);
    ASSERT_LE(layout.nodes, site.nodes);
    ASSERT_EQ(layout.ranks * layout.runs, layout.nodes * site.gpus_per_node);
    std::vector<int> users(site.gpus_per_node);
    for (int run = 0; run < layout.runs; ++run) {
      for (const int gpu : layout.gpus_of(run)) ++users.at(gpu);
    }
    ASSERT_EQ(users, std::vector(site.gpus_per_node, 1));
  }
}

TEST(ShellQuoted, BashReadsAnyWordsBack) {
  constexpr std::string_view letters = "ab =-~!#$%&*()[]{}<>?;|\\'\"`\t\xce\xb1";
  Random random(0, "words");
  Strings words(300);
  for (auto& word : words) {
    for (int64_t left = 1 + random.below(6); left > 0; --left) word += letters[random.below(letters.size())];
  }
  EXPECT_EQ(capture({"bash", "-c", "printf '%s\\n' " + shell_quoted(words)}, {}).lines, words);
}

}  // namespace
}  // namespace kshot
