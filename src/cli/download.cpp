#include "preprocess/download.hpp"

#include <ranges>

#include <fmt/ranges.h>

#include "core/files.hpp"
#include "core/progress.hpp"
#include "kshot/cli/command.hpp"

namespace kshot {
namespace {

void run_download(const Arguments& arguments) {
  const auto found = published_files().find(arguments.operands[0]);
  const auto names = published_files() | std::views::keys;
  if (found == published_files().end())
    throw_unknown_name("download", arguments.operands[0], {names.begin(), names.end()});
  const PublishedFile& file = found->second;
  const fs::path path = arguments.text("out") / fs::path(file.url).filename();
  download(arguments.text("url", file.url), arguments.text("checksum", file.checksum), path);
  fmt::print("{}\n", path.string());
  notify("next: " + fmt::format(fmt::runtime(file.use), path.string()));
}

const Registry<Command> download_command{
    "download",
    {.summary = fmt::format("fetch and check a published file: {}",
                            fmt::join(published_files() | std::views::keys, ", ")),
     .operands = {"NAME"},
     .options = {{"out", "DIR", "the folder to put it in", true},
                 {"url", "URL", "the file's address on a mirror"},
                 {"checksum", "md5:HEX|sha256:HEX", "its checksum, if the publisher has changed it"}},
     .run = run_download}};

}  // namespace
}  // namespace kshot
