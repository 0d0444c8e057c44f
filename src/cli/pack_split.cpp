#include "preprocess/pack_split.hpp"

#include <limits>

#include <fmt/format.h>

#include "kshot/cli/command.hpp"
#include "preprocess/inspect.hpp"

namespace kshot {
namespace {

void run_pack_split(const Arguments& arguments) {
  const int64_t seed = arguments.integer("split-seed", 0, std::numeric_limits<int64_t>::max()).value_or(0);
  const std::string part = pack_split(arguments.operands[0], arguments.text("splits"), seed,
                                      {.name = arguments.text("as"), .replace = arguments.has("replace")});
  fmt::print("{}", describe_part(Pack(arguments.operands[0]), part));
}

const Registry<Command> pack_split_command{
    "pack split",
    {.summary = "add another division of the classes into training, validation and test",
     .operands = {"PACK"},
     .options = {{"as", "NAME", "the split's name, for data.split", true},
                 {"splits", "NAME|PATH|64/16/20", "as for 'pack images'", true},
                 {"split-seed", "N", "the seed that draws the classes for counts (default 0)"},
                 {"replace", "", "overwrite another split of that name"}},
     .run = run_pack_split}};

}  // namespace
}  // namespace kshot
