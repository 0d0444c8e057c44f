#include "preprocess/text/pack_words.hpp"

#include <fmt/format.h>

#include "kshot/cli/command.hpp"
#include "kshot/core/error.hpp"
#include "preprocess/features/import_vectors.hpp"
#include "preprocess/inspect.hpp"

namespace kshot {
namespace {

void run_pack_words(const Arguments& arguments) {
  if (arguments.has("glove") == arguments.has("from"))
    throw InputError("give either --glove FILE or --from FILE");
  if (arguments.has("from") && arguments.has("names"))
    throw InputError("--names is for --glove; --from goes by the classes' ids");
  const std::string& pack = arguments.operands[0];
  const VersionRequest version{arguments.text("as"), arguments.text("glove", arguments.text("from")),
                               arguments.has("replace")};
  const std::string part = arguments.has("from") ? import_words(pack, version)
                                                 : pack_words({pack, version, arguments.text("names")});
  fmt::print("{}", describe_part(Pack(pack), part));
}

const Registry<Command> pack_words_command{
    "pack words",
    {.summary = "add a word vector for each class's name",
     .operands = {"PACK"},
     .options = {{"glove", "FILE", "GloVe, word2vec or fastText text; plain, .gz or .zip"},
                 {"from", "FILE", "or an .npz or .h5 file with 'vectors' and 'classes'"},
                 {"as", "NAME", "the vectors' name, for data.words; by default the file's stem"},
                 {"names", "FILE", "class names: a table, JSON, or lines of 'id synonym, synonym'"},
                 {"replace", "", "overwrite the vectors of that name; without --as, or else the first"}},
     .run = run_pack_words}};

}  // namespace
}  // namespace kshot
