#pragma once

#include "comm/launch.hpp"
#include "kshot/cli/command.hpp"
#include "kshot/core/settings.hpp"

namespace kshot {

inline const Option ranks_option{"ranks", "N", "start this many ranks with mpirun"};

inline Launch launch_of(const Arguments& arguments, const Settings& settings = {}) {
  return {arguments.integer("ranks", 1, most_ranks), arguments.words, settings[stall_key]};
}

}  // namespace kshot
