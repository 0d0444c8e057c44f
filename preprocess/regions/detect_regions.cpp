#include "preprocess/regions/detect_regions.hpp"

#include "core/files.hpp"
#include "core/progress.hpp"
#include "kshot/core/error.hpp"
#include "preprocess/regions/detection_work.hpp"
#include "preprocess/regions/detector_weights.hpp"
#include "preprocess/sources/source_images.hpp"
#include "runtime/collective.hpp"
#include "runtime/device_setup.hpp"
#include "store/pack_update.hpp"
#include "store/stored_format.hpp"

namespace kshot {
namespace {

constexpr StoredFormat detection_plan_format{1, "remove its folder, and run the same command again"};
constexpr int64_t gpu_batch_size = 8;

Pictures pictures_for(const DetectionJob& job, const Pack& pack) {
  if (job.packed_pixels) return {false, [pack](int64_t image) { return packed_image(pack, image); }};
  const auto sources = std::make_shared<SourceImages>(pack);
  return {sources->available(), [sources](int64_t image) { return sources->load(image); }};
}

/// All that the regions depend on.
nlohmann::json detection_plan(const DetectionJob& job, const Pack& pack, const Pictures& pictures) {
  nlohmann::json plan{{"weights_checksum", file_digest(job.weights)},
                      {"images", pack.part_hash("images")},
                      {"pixels", pictures.are_full_size ? "source" : "packed"},
                      {"boxes", job.options.max_boxes},
                      {"min_score", job.options.min_score},
                      {"min_size", job.options.min_size}};
  if (job.options.epsilon) plan["norm_epsilon"] = *job.options.epsilon;
  return plan;
}

fs::path plan_path(const DetectionJob& job) { return unfinished_regions_folder(job.pack) / "plan.json"; }

bool has_shards_of_another_plan(const DetectionJob& job, const nlohmann::json& plan) {
  if (!fs::exists(plan_path(job))) return false;
  bool differs = false;
  detection_plan_format.read_json(plan_path(job),
                                  [&](const nlohmann::json& file) { differs = file.at("plan") != plan; });
  const auto is_shard = [](const fs::directory_entry& entry) { return entry.path().extension() == ".h5"; };
  return differs && std::ranges::any_of(fs::directory_iterator(plan_path(job).parent_path()), is_shard);
}

bool needs_detection(const DetectionJob& job, const Pack& pack, const nlohmann::json& plan) {
  if (job.replace) return true;
  if (pack.has_part("regions")) {
    if (pack.part_details("regions").value("detector", nlohmann::json()) != plan) {
      throw InputError("{} already has another version of its regions; pass --replace to overwrite it",
                       job.pack.string());
    }
    notify(fmt::format("{} already has these regions; --replace makes them again", job.pack.string()));
    return false;
  }
  if (has_shards_of_another_plan(job, plan)) {
    throw InputError(
        "{} has unfinished regions from other weights, options or images (see {}); use those, or pass "
        "--replace to start again",
        job.pack.string(), plan_path(job).string());
  }
  return true;
}

/// Either guess would give other features than the user expects.
void refuse_to_guess(const DetectionJob& job, const Pack& pack, const Pictures& pictures) {
  if (!pictures.are_full_size && !job.packed_pixels) {
    throw InputError(
        "the source images of {} are gone; put them back, or pass --packed-pixels to detect in the {}×{} "
        "packed pixels",
        job.pack.string(), pack.width(), pack.height());
  }
  if (!job.options.epsilon && DetectorWeights(job.weights, {}, at::kCPU).need_their_epsilon()) {
    throw InputError(
        "{} doesn't record batch norm's epsilon, and its features depend on it; pass --norm-epsilon 0 if it "
        "was tuned from torchvision's COCO weights, or else --norm-epsilon 1e-5",
        job.weights.string());
  }
}

/// Clears away what another plan or a killed writer left, and gives the numbers of the shards that are
/// missing.
std::vector<size_t> prepare_shards(const DetectionJob& job, const nlohmann::json& plan,
                                   const std::vector<RegionShard>& shards) {
  const bool starts_again = has_shards_of_another_plan(job, plan);
  for (const auto& entry : fs::directory_iterator(unfinished_regions_folder(job.pack))) {
    const fs::path extension = entry.path().extension();
    if (entry.is_regular_file() && (extension == ".tmp" || (starts_again && extension == ".h5")))
      fs::remove(entry);
  }
  detection_plan_format.write_json(plan_path(job), {{"plan", plan}});
  std::vector<size_t> missing;
  for (size_t i = 0; i < shards.size(); ++i) {
    if (!fs::exists(shards[i].path)) {
      missing.push_back(i);
    } else if (shards[i].differs_from_seal()) {
      notify(fmt::format("{} is damaged, so it is made again", shards[i].path.string()));
      missing.push_back(i);
    }
  }
  if (missing.size() < shards.size()) {
    notify(fmt::format("resuming with {} of {} shards done", shards.size() - missing.size(), shards.size()));
  }
  return missing;
}

DetectionWork set_up_detection(const DetectionJob& job, const Pack& pack, at::Device device, int threads) {
  if (device.is_cuda()) check_fused_operators(device);
  return {Detector(job.weights, job.options, device),
          pictures_for(job, pack),
          {job.options.max_boxes, detector_feature_size},
          job.batch_size.value_or(device.is_cuda() ? gpu_batch_size : 1),
          threads};
}

void commit_detection(const DetectionJob& job, const nlohmann::json& plan,
                      const std::vector<RegionShard>& shards) {
  PackUpdate update(job.pack);
  if (Pack(job.pack).part_hash("images") != plan.at("images").get<std::string>()) {
    throw Failure("the images of {} were replaced while the detector ran; run it again", job.pack.string());
  }
  const nlohmann::json details{{"max_boxes", job.options.max_boxes},
                               {"feature_size", detector_feature_size},
                               {"from", nlohmann::json::array({job.weights.filename()})},
                               {"detector", plan}};
  update.commit({.name = "regions", .files = paths_of(shards), .details = details}, job.replace);
}

}  // namespace

fs::path unfinished_regions_folder(const fs::path& pack) { return pack / ".regions-unfinished"; }

bool check_detection(const DetectionJob& job) {
  const Pack pack(job.pack);
  const Pictures pictures = pictures_for(job, pack);
  if (!needs_detection(job, pack, detection_plan(job, pack, pictures))) return false;
  refuse_to_guess(job, pack, pictures);
  const Detector detector(job.weights, job.options, at::kCPU);
  return true;
}

void detect_regions(const DetectionJob& job, const World& world) {
  const at::Device device = select_device(world, job.device);
  std::optional<Pack> pack;
  std::optional<DetectionWork> work;
  world.together([&] { work = set_up_detection(job, pack.emplace(job.pack), device, world.cores()); });
  const fs::path folder = unfinished_regions_folder(job.pack);
  const auto shards = plan_region_shards(folder, pack->image_count());

  std::optional<Claim> claim;
  nlohmann::json plan;
  nlohmann::json missing;
  world.on_root([&] {
    plan = detection_plan(job, *pack, work->pictures);
    if (!needs_detection(job, *pack, plan)) return;
    refuse_to_guess(job, *pack, work->pictures);
    claim.emplace(folder);
    missing = prepare_shards(job, plan, shards);
  });
  missing = nlohmann::json::parse(world.broadcast(missing.dump()));
  if (missing.is_null()) return;
  const bool any_full_size = world.any(work->pictures.are_full_size);
  world.together([&] {
    if (any_full_size && !work->pictures.are_full_size) {
      throw InputError(
          "rank {} can't read the source images that other ranks can; put them where every node sees them",
          world.rank());
    }
  });

  std::vector<RegionShard> wanted;
  for (const size_t i : missing) wanted.push_back(shards[i]);
  detect_shards(*work, wanted, world);
  world.on_root([&] {
    claim->check();
    commit_detection(job, plan, shards);
    claim.reset();
    fs::remove_all(folder);
  });
}

DetectionJob detection_like(const nlohmann::json& details, const fs::path& pack, const fs::path& weights) {
  const auto origin = details.at("from").at(0).get<std::string>();
  if (!details.contains("detector")) {
    throw InputError("the model learned from the regions in {}, and --detector can't make more like them",
                     origin);
  }
  const nlohmann::json& plan = details.at("detector");
  if (file_digest(weights) != plan.at("weights_checksum").get<std::string>()) {
    throw InputError("the model learned from regions that {} found, and {} is another file", origin,
                     weights.string());
  }
  DetectionJob job{pack,
                   weights,
                   {plan.at("boxes"), plan.at("min_score"), plan.at("min_size")},
                   plan.at("pixels") == "packed"};
  if (plan.contains("norm_epsilon")) job.options.epsilon = plan.at("norm_epsilon").get<double>();
  return job;
}

}  // namespace kshot
