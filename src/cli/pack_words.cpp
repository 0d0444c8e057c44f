#include "kshot/preprocess/pack_words.hpp"

#include <fmt/format.h>

#include "kshot/cli/command.hpp"
#include "kshot/preprocess/inspect.hpp"

namespace kshot {
namespace {

void run_pack_words(const Arguments& arguments) {
  pack_words(
      {arguments.operands[0], arguments.text("glove"), arguments.text("names"), arguments.has("replace")});
  fmt::print("{}", describe_part(Pack(arguments.operands[0]), "words"));
}

const Registry<Command> pack_words_command{
    "pack words",
    {.summary = "add a word vector for each class's name",
     .operands = {"PACK"},
     .options = {{"glove", "FILE", "GloVe, word2vec or fastText text; plain, .gz or .zip", true},
                 {"names", "FILE", "class names: a table, JSON, or lines of 'id synonym, synonym'"},
                 {"replace", "", "overwrite other word vectors"}},
     .run = run_pack_words}};

}  // namespace
}  // namespace kshot
