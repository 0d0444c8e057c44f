#pragma once

#include <filesystem>
#include <vector>

#include "comm/world.hpp"
#include "kshot/core/settings.hpp"
#include "run/reruns.hpp"

namespace kshot {

struct TrainRequest {
  /// These and the evaluations' are effective.
  Settings settings;
  std::filesystem::path pack;
  std::filesystem::path out;
  Reruns reruns;
  /// Further evaluations of the same run.
  std::vector<Settings> evaluations;
  /// The folders of the first phases, where several runs share them. The others lie within `out`.
  std::vector<std::filesystem::path> pretrained;
  /// Train the next phase after those into `out`, and stop there.
  bool only_pretrain = false;
  /// The evaluation's identity when a sweep planned the run, if one did.
  std::string planned;
};

/// Throws an InputError if the request can't work on this many ranks.
void check_request(const TrainRequest& request, int ranks);

/// Runs each phase and evaluates, from wherever an earlier attempt got to. The root prints the result.
void train_run(const TrainRequest& request, const World& world);

}  // namespace kshot
