#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "kshot/store/pack.hpp"
#include "kshot/store/sweep_index.hpp"
#include "kshot/sweep/sweep_file.hpp"

namespace kshot {

struct Plan {
  SweepIndex index;
  /// By SweepPoint::evaluation.
  std::map<std::string, Settings> settings;
};

/// May set a run's runtime keys, and throws an InputError if the run can't work.
using PrepareRun = std::function<void(Settings&)>;

/// Every point of the sweep, with the "key=value" `overrides` on top. It writes nothing.
Plan make_plan(const SweepFile& file, const std::vector<std::string>& overrides, const Pack& pack,
               const PrepareRun& prepare);

}  // namespace kshot
