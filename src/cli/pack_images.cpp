#include "preprocess/pack_images.hpp"

#include <limits>

#include <fmt/format.h>

#include "formats/archive.hpp"
#include "formats/csv.hpp"
#include "kshot/cli/command.hpp"
#include "kshot/core/error.hpp"
#include "preprocess/inspect.hpp"
#include "preprocess/sources/image_source.hpp"

namespace kshot {
namespace {

int64_t class_level(const Arguments& arguments) {
  if (arguments.text("class-level") == "leaves") return leaf_level;
  return arguments.integer("class-level", 1, most_folder_levels).value_or(0);
}

std::vector<std::string> table_columns(const Arguments& arguments) {
  std::vector<std::string> columns = cells_of(arguments.text("columns"));
  if (arguments.has("columns") && (columns.size() < 2 || columns.size() > 3))
    throw InputError("--columns takes two or three headings or numbers, such as 'photo,species' or '1,2'");
  for (auto& column : columns) column = plain_heading(column);
  return columns;
}

void run_pack_images(const Arguments& arguments) {
  PackImagesOptions options{
      .sources = {arguments.operands.begin(), arguments.operands.end()},
      .out = arguments.text("out"),
      .name = arguments.text("name"),
      .splits = arguments.text("splits"),
      .split_seed = arguments.integer("split-seed", 0, std::numeric_limits<int64_t>::max()).value_or(0),
      .size = arguments.integer("size", 1, 1024),
      .names = arguments.text("names"),
      .class_level = class_level(arguments),
      .columns = table_columns(arguments),
      .bits = arguments.integer("bits", 8, 16),
      .min_images = arguments.integer("min-images", 1, 1 << 30).value_or(1),
      .crop = arguments.has("crop"),
      .skip_bad = arguments.has("skip-bad"),
      .keep_copies = arguments.has("keep-copies"),
      .replace = arguments.has("replace")};
  options.shard_megabytes = arguments.integer("shard-mb", 1, 1 << 20).value_or(options.shard_megabytes);
  pack_images(options);
  fmt::print("{}", describe_part(Pack(options.out), "images"));
}

const Registry<Command> pack_images_command{
    "pack images",
    {.summary = "decode a dataset once, into a pack that the other commands read",
     .operands = {"SOURCE..."},
     .options =
         {{"out", "PACK", "the folder to make", true},
          {"name", "NAME", "the dataset's name in tables; by default the folder's"},
          {"splits", "NAME|PATH|64/16/20",
           "cifar-fs, fc100, cub, caltech101, a file or folder of lists, class counts, or 60%/20%/20%"},
          {"split-seed", "N", "the seed that draws the classes for counts (default 0)"},
          {"size", "N", "resize to N×N (default 84; smaller squares keep their size)"},
          {"names", "FILE", "class names, in lines of 'id synonym, synonym'"},
          {"class-level", "N|leaves", "the level of folders that has the classes, where several could"},
          {"columns", "IMAGE,CLASS[,SPLIT]",
           "a table's headings, or the numbers of its columns if it has none"},
          {"bits", "N", "how many bits of 16-bit images are in use, such as 10 or 12"},
          {"min-images", "N", "leave out the classes that have fewer images"},
          {"shard-mb", "N", "the most pixels in one file, in MiB (default 1024)"},
          {"crop", "", "crop CUB's images to their bounding boxes"},
          {"skip-bad", "", "leave out the images that can't be read"},
          {"keep-copies", "", "pack copies of an image however many there are, and mark the results"},
          {"replace", "", "overwrite a pack of other images"}},
     .run = run_pack_images}};

}  // namespace
}  // namespace kshot
