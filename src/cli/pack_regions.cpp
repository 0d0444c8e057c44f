#include "store/pack_regions.hpp"

#include <ATen/Context.h>

#include "cli/ranks.hpp"
#include "cli/slurm_options.hpp"
#include "comm/stop_signal.hpp"
#include "core/files.hpp"
#include "formats/text.hpp"
#include "kshot/cli/command.hpp"
#include "kshot/core/error.hpp"
#include "preprocess/regions/detect_regions.hpp"
#include "preprocess/regions/import_regions.hpp"
#include "runtime/device_setup.hpp"

namespace kshot {
namespace {

std::optional<double> fraction_option(const Arguments& arguments, const std::string& name) {
  if (!arguments.has(name)) return std::nullopt;
  const double value = number_in<double>(arguments.text(name)).value_or(-1);
  if (value >= 0 && value < 1) return value;
  throw InputError("--{} must be a number from 0 to under 1, not '{}'", name, arguments.text(name));
}

std::optional<int64_t> boxes_option(const Arguments& arguments) {
  return arguments.integer("boxes", 1, 1000);
}

DetectionJob detection_job(const Arguments& arguments) {
  const DetectorOptions defaults;
  const std::string device = arguments.text("device", "auto");
  if (device != "auto" && device != "cpu" && device != "cuda")
    throw InputError("--device must be auto, cpu or cuda, not '{}'", device);
  return {.pack = arguments.operands[0],
          .weights = arguments.text("detector"),
          .options = {boxes_option(arguments).value_or(defaults.max_boxes),
                      fraction_option(arguments, "min-score").value_or(defaults.min_score),
                      arguments.integer("min-size", 32, 2048).value_or(defaults.min_size),
                      fraction_option(arguments, "norm-epsilon")},
          .packed_pixels = arguments.has("packed-pixels"),
          .device = device,
          .batch_size = arguments.integer("batch", 1, 64),
          .replace = arguments.has("replace")};
}

void print_box_counts(const fs::path& folder) {
  const Pack pack(folder);
  const PackRegions regions(pack);
  int64_t boxes = 0;
  int64_t without = 0;
  for (int64_t image = 0; image < pack.image_count(); ++image) {
    boxes += regions.count(image);
    without += regions.count(image) == 0 ? 1 : 0;
  }
  fmt::print("{} boxes of {} features in {} images; {} images have none\n", boxes, regions.feature_size(),
             pack.image_count(), without);
}

void import_region_files(const Arguments& arguments) {
  for (const auto& [name, values] : arguments.options) {
    if (name != "from" && name != "boxes" && name != "replace")
      throw InputError("--{} doesn't go with --from", name);
  }
  const std::vector<std::string> sources = arguments.texts("from");
  import_regions(arguments.operands[0], {sources.begin(), sources.end()}, boxes_option(arguments),
                 arguments.has("replace"));
  print_box_counts(arguments.operands[0]);
}

Launch detector_launch(const Arguments& arguments) {
  Launch launch = launch_of(arguments);
  if (const auto seconds = arguments.integer("stall-seconds", 1, INT32_MAX))
    launch.stall_seconds = static_cast<double>(*seconds);
  return launch;
}

void run_detector(const Arguments& arguments, const Launch& launch) {
  const DetectionJob job = detection_job(arguments);
  catch_stop_signals();
  run_on_ranks(launch, [&](const World& world) {
    set_up_libraries(world.cores());
    // As torchvision does by default. The features are stored with no more digits than TF32 has.
    at::globalContext().setAllowTF32CuDNN(true);
    detect_regions(job, world);
    world.on_root([&] { print_box_counts(job.pack); });
  });
}

/// The same command, as the job runs it.
Strings detector_job_words(const Arguments& arguments, const DetectionJob& job, const SlurmOptions& slurm) {
  auto options = arguments.options;
  options["detector"] = {fs::absolute(job.weights)};
  if (slurm.computes_on_gpus()) {
    if (job.device == "cpu") throw InputError("--device is cpu, but the site asks for GPUs");
    options["device"] = {"cuda"};
  }
  Strings words{"pack", "regions", fs::absolute(job.pack)};
  for (const auto& [name, values] : options) {
    if (name == "slurm" || name == "wait") continue;
    words.push_back("--" + name);
    if (!values[0].empty()) words.push_back(values[0]);
  }
  return words;
}

void submit_detector(const Arguments& arguments) {
  if (arguments.has("ranks"))
    throw InputError("--ranks doesn't go with --slurm: the site file sets the ranks");
  const DetectionJob job = detection_job(arguments);
  const SlurmOptions slurm = slurm_options(arguments.text("slurm"));
  const fs::path pack = fs::absolute(job.pack);
  const JobTask task{.id = "regions",
                     .label = "pack regions",
                     .arguments = detector_job_words(arguments, job, slurm),
                     .output = unfinished_regions_folder(pack)};
  if (!check_detection(job)) return;
  submit_task(slurm, task, pack / ".regions-job", arguments.has("wait"));
  if (arguments.has("wait")) print_box_counts(pack);
}

void run_pack_regions(const Arguments& arguments) {
  if (arguments.has("from")) return import_region_files(arguments);
  if (!arguments.has("detector")) throw InputError("give either --detector WEIGHTS or --from FILE");
  const Launch launch = detector_launch(arguments);
  if (arguments.has("slurm")) return submit_detector(arguments);
  if (arguments.has("wait")) throw InputError("--wait goes only with --slurm");
  run_detector(arguments, launch);
}

const Registry<Command> pack_regions_command{
    "pack regions",
    {.summary = "add each image's region features, from Faster R-CNN or from files",
     .operands = {"PACK"},
     .options = {{"detector", "WEIGHTS",
                  "torchvision's Faster R-CNN ResNet-50-FPN, v1 or v2, as .pth or safetensors"},
                 {.name = "from",
                  .value = "FILE",
                  .help = "a bottom-up-attention or LXMERT table, or .npz files; may be zipped or repeated",
                  .repeatable = true},
                 {"boxes", "N", "keep each image's best N boxes (36 with --detector, all with --from)"},
                 {"min-score", "X", "drop boxes that score no more than this (0.05)"},
                 {"min-size", "N", "the shorter side of the picture that the detector sees (800)"},
                 {"norm-epsilon", "X", "batch norm's epsilon (that of torchvision's published weights)"},
                 {"packed-pixels", "", "look at the pack's pixels instead of the source images"},
                 {"device", "NAME", "auto, cpu or cuda"},
                 {"batch", "N", "images in a batch (1 on a CPU, 8 on a GPU)"},
                 ranks_option,
                 {"stall-seconds", "N", "end the job when it has made no progress for this long (1800)"},
                 {"slurm", "SITE", "run as a Slurm job on the cluster that this site file describes"},
                 {"wait", "", "with --slurm, return when the job has ended"},
                 {"replace", "", "overwrite the regions that the pack has"}},
     .run = run_pack_regions}};

}  // namespace
}  // namespace kshot
