#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "core/recipe.hpp"
#include "kshot/core/error.hpp"
#include "kshot/core/owners.hpp"
#include "kshot/core/random.hpp"

namespace kshot {
namespace {

const Key<double> rate_key{"test.rate", 0.5, Stage::train, "", {.min = 0, .max = 10}};
const Key<int64_t> count_key{"test.count", 3, Stage::train, ""};
const Key<bool> flag_key{"test.flag", false, Stage::train, ""};
const Key<std::string> note_key{"test.note", "", Stage::train, ""};
const Key<std::string> path_key{"test.path", "", Stage::train, "", {.names_file = true}};
const Key<std::string> colour_key{
    "test.colour", "red", Stage::train, "", {.choices = one_of({"red", "blue"})}};
const Key<Integers> counts_key{"test.counts", {1}, Stage::eval, "", {.follows = "test.count"}};

const Key<int64_t> shade_key{"test.shade", 1, Stage::train, "", {.owner = when("test.colour", "blue")}};
const Key<double> gloss_key{
    "test.gloss", 0, Stage::train, "", {.owner = when_all({when_on("test.shade"), when_on("test.flag")})}};

std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

Settings with(std::string_view assignment) {
  Settings settings;
  settings.set_from_text(assignment);
  return settings;
}

TEST(Settings, ReadsOverridesAsPeopleTypeThem) {
  EXPECT_EQ(with("test.rate=2")[rate_key], 2.0);
  EXPECT_EQ(with("test.rate = .25")[rate_key], 0.25);
  EXPECT_EQ(with("test.count=1e4")[count_key], 10000);
  EXPECT_TRUE(with("test.flag=True")[flag_key]);
  EXPECT_EQ(with("test.note=a=b #c")[note_key], "a=b #c");
  EXPECT_EQ(with("test.note=\"12\"")[note_key], "12");
  EXPECT_EQ(with("test.counts=1,5")[counts_key], (Integers{1, 5}));
  EXPECT_EQ(with("test.counts=5")[counts_key], (Integers{5}));
}

TEST(Settings, RefusalsNameTheCause) {
  EXPECT_EQ(refusal([] { with("test.count=2.5"); }), "test.count must be a whole number, not 2.5");
  EXPECT_EQ(refusal([] { with("test.rate=11"); }), "test.rate must be from 0 to 10, not 11");
  EXPECT_EQ(refusal([] { with("test.rate=0,5"); }), "test.rate must be a number, not \"0,5\"");
  EXPECT_EQ(refusal([] { with("test.rate=nan"); }), "test.rate must be finite, not nan");
  EXPECT_EQ(refusal([] { with("test.colour=green"); }), "unknown test.colour 'green'; choose from red, blue");
  EXPECT_EQ(refusal([] { with("test.rate"); }), "expected key=value, not 'test.rate'");
}

TEST(Settings, AKeyFollowsAnotherUntilItIsPinned) {
  Settings following = with("test.count=7");
  Settings pinned = following.pinned();
  following.set(count_key.name(), 9);
  pinned.set(count_key.name(), 9);
  EXPECT_EQ(following[counts_key], Integers{9});
  EXPECT_EQ(pinned[counts_key], Integers{7});
}

TEST(Settings, APartThatIsSwitchedOffReadsNoneOfItsKeys) {
  Settings settings = settings_from_text({"test.shade=4", "test.gloss=2", "test.flag=true"});
  EXPECT_EQ(settings.why_unread("test.gloss"), "test.colour is \"red\"");
  EXPECT_EQ(settings.effective()[gloss_key], 0);
  EXPECT_FALSE(to_json(settings).contains("test.shade"));
  EXPECT_EQ(refusal([&] { refuse_idle_keys(with("test.gloss=2"), settings); }),
            "test.gloss has no effect, since test.colour is \"red\"; leave it out");
  EXPECT_EQ(refusal([&] { refuse_idle_keys(with("test.shade=1"), settings); }), "accepted");
  settings.set("test.colour", "blue");
  EXPECT_EQ(settings.effective()[gloss_key], 2);
  EXPECT_EQ(settings.effective()[shade_key], 4);
}

TEST(Recipe, LaterWinsAndPathsStartAtTheirFile) {
  const TemporaryFolder folder;
  fs::create_directory(folder.path() / "sub");
  write_file(folder.path() / "sub/base.toml", "[test]\nrate = 1\ncount = 1\nflag = true\npath = \"w.pth\"\n");
  write_file(folder.path() / "top.toml",
             "\xEF\xBB\xBF"
             "base = \"sub/base.toml\"\r\ntest.rate = 2\r\ntest.count = 2\r\n");
  const Settings settings = load_recipe("top.toml", {"test.count=4", "test.count=5"}, folder.path());
  EXPECT_TRUE(settings[flag_key]);
  EXPECT_EQ(settings[rate_key], 2);
  EXPECT_EQ(settings[count_key], 5);
  EXPECT_EQ(settings[path_key], folder.path() / "sub/w.pth");
}

TEST(Recipe, ErrorsGiveTheFileAndLine) {
  const TemporaryFolder folder;
  const auto load = [&](std::string_view text) {
    write_file(folder.path() / "a.toml", text);
    return refusal([&] { load_recipe("a.toml", {}, folder.path()); });
  };
  EXPECT_TRUE(load("\n[test]\nrat = 1\n").find("a.toml:3: unknown setting 'test.rat'") != std::string::npos);
  EXPECT_TRUE(load("seed = \n").find("a.toml:1: ") != std::string::npos);
  EXPECT_TRUE(load("base = \"a.toml\"\n").find("inherits from itself") != std::string::npos);
}

TEST(Recipe, WrittenSettingsReadBackExactly) {
  const TemporaryFolder folder;
  for (int trial = 0; trial < 50; ++trial) {
    Random random(0, "settings", trial);
    std::string note = "é";
    for (int i = 0; i < 12; ++i) note += static_cast<char>(1 + random.below(127));
    Settings settings;
    settings.set(note_key.name(), note);
    settings.set(rate_key.name(), std::pow(random.uniform(), 20));
    settings.set(count_key.name(), static_cast<int64_t>(random.bits() >> 12U));
    write_file(folder.path() / "a.toml", to_toml(settings));
    EXPECT_EQ(to_json(load_recipe("a.toml", {}, folder.path())), to_json(settings));
  }
}

}  // namespace
}  // namespace kshot
