#pragma once

#include "comm/world.hpp"

namespace kshot {

constexpr double doctor_patience_seconds = 300;

// Each prints one line to stdout for every check, carries on past a failure, and returns whether all passed.

/// The program, the devices, and the fused operators on each device.
bool check_machine();

/// Each rank's device, and all-reduces by MPI and, between GPUs, by NCCL. Only the root prints.
bool check_ranks(const World& world);

}  // namespace kshot
