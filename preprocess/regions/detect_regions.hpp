#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include <nlohmann/json_fwd.hpp>

#include "comm/world.hpp"
#include "preprocess/regions/detector_options.hpp"

namespace kshot {

struct DetectionJob {
  std::filesystem::path pack;
  std::filesystem::path weights;
  DetectorOptions options;
  /// Use the packed pixels even if the source images still exist.
  bool packed_pixels = false;
  /// "auto", "cpu" or "cuda".
  std::string device = "auto";
  /// By default, what suits the device.
  std::optional<int64_t> batch_size;
  bool replace = false;
};

/// Where finished shards wait until all are there.
std::filesystem::path unfinished_regions_folder(const std::filesystem::path& pack);

/// Throws what detect_regions would for bad weights or a pack that is in the way. False if the job is done
/// already.
bool check_detection(const DetectionJob& job);

/// Adds the detector's regions to the pack, carrying on from the shards of an earlier attempt. Every rank
/// calls it.
void detect_regions(const DetectionJob& job, const World& world);

/// The job that gives `pack` regions like those of another pack, whose part_details("regions") are `details`.
/// Throws an InputError if those were imported, or came from other weights.
DetectionJob detection_like(const nlohmann::json& details, const std::filesystem::path& pack,
                            const std::filesystem::path& weights);

}  // namespace kshot
