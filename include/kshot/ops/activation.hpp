#pragma once

namespace kshot {

enum class Activation { none, relu, swish };

constexpr double batch_norm_epsilon = 1e-5;

}  // namespace kshot
