#pragma once

#include <filesystem>
#include <vector>

#include "kshot/comm/world.hpp"
#include "kshot/core/settings.hpp"
#include "kshot/train/reruns.hpp"

namespace kshot {

struct TrainRequest {
  Settings settings;
  std::filesystem::path pack;
  std::filesystem::path out;
  Reruns reruns;
  /// Further evaluations of the same run.
  std::vector<Settings> evaluations;
  /// A pre-training that several runs share. If empty, the run has its own.
  std::filesystem::path pretrained;
  /// Pre-train into `out`, and stop there.
  bool only_pretrain = false;
};

/// Throws an InputError if the request can't work on this many ranks.
void check_request(const TrainRequest& request, int ranks);

/// Pre-trains, trains and evaluates, from wherever an earlier attempt got to. The root prints the result.
void train_run(const TrainRequest& request, const World& world);

}  // namespace kshot
