#pragma once

#include <cstdlib>
#include <string>

#include "comm/launch.hpp"
#include "runtime/gpu.hpp"
#include "sweep/executor.hpp"

namespace kshot {

/// For `--slurm SITE`.
inline SlurmOptions slurm_options(const std::string& site) {
  return {.site = load_site(site),
          .built_with_cuda = built_with_cuda(),
          .gpus_are_fake = std::getenv("KSHOT_FAKE_GPUS") != nullptr,
          .find_mpirun = find_mpirun};
}

}  // namespace kshot
