#include "preprocess/text/pack_text.hpp"

#include <fmt/format.h>

#include "kshot/cli/command.hpp"
#include "preprocess/inspect.hpp"

namespace kshot {
namespace {

void run_pack_text(const Arguments& arguments) {
  pack_text({.pack = arguments.operands[0],
             .glove = arguments.text("glove"),
             .captions = arguments.text("captions"),
             .attributes = arguments.text("attributes"),
             .replace = arguments.has("replace")});
  fmt::print("{}", describe_part(Pack(arguments.operands[0]), "text"));
}

const Registry<Command> pack_text_command{
    "pack text",
    {.summary = "add captions or attributes, as word vectors",
     .operands = {"PACK"},
     .options = {{"glove", "FILE", "GloVe, word2vec or fastText text; plain, .gz or .zip", true},
                 {"captions", "PATH",
                  "a folder or archive with a .txt file for each image, or a CSV or JSON Lines file"},
                 {"attributes", "PATH",
                  "CUB's table of attributes by image or by class, or its folder or archive"},
                 {"replace", "", "overwrite other text"}},
     .run = run_pack_text}};

}  // namespace
}  // namespace kshot
