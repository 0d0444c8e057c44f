#include <fmt/format.h>

#include "kshot/cli/command.hpp"
#include "preprocess/features/import_vectors.hpp"
#include "preprocess/inspect.hpp"

namespace kshot {
namespace {

void run_pack_features(const Arguments& arguments) {
  const std::string part = import_features(
      arguments.operands[0], {arguments.text("as"), arguments.text("from"), arguments.has("replace")});
  fmt::print("{}", describe_part(Pack(arguments.operands[0]), part));
}

const Registry<Command> pack_features_command{
    "pack features",
    {.summary = "add a feature vector for each image, which data.features reads in place of pixels",
     .operands = {"PACK"},
     .options = {{"from", "FILE", "an .npz or .h5 file with 'features' and 'ids'", true},
                 {"as", "NAME", "the features' name; by default the file's stem"},
                 {"replace", "", "overwrite other features of that name"}},
     .run = run_pack_features}};

}  // namespace
}  // namespace kshot
