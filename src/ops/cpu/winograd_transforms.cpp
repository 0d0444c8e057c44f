#include "winograd_transforms.hpp"

#include <type_traits>

#include <hwy/cache_control.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/winograd_transforms.cpp"
#include <hwy/foreach_target.h>
// This comes after it, once for each instruction set.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kshot::HWY_NAMESPACE {
namespace {

#include "lanes.inc"

// The interpolation points are 0, ±a, ±b and ∞. These round less than the usual ±1 and ±2.
constexpr float a = 0.625F;
constexpr float b = 1.5F;
constexpr float aa = a * a;
constexpr float bb = b * b;
// The reciprocals of the Lagrange denominators.
constexpr float weight_0 = 1 / (aa * bb);
constexpr float weight_a = 1 / (2 * aa * (aa - bb));
constexpr float weight_b = 1 / (2 * bb * (bb - aa));

HWY_INLINE Lanes add_scaled(Lanes sum, float factor, Lanes value) {
  return multiply_add(splat(factor), value, sum);
}

/// A polynomial's values at ±point, from its even and odd parts.
HWY_INLINE void at_both_signs(Lanes even, float point, Lanes odd, Lanes* values) {
  values[0] = add_scaled(even, point, odd);
  values[1] = hn::NegMulAdd(splat(point), odd, even);
}

struct FromPatch {
  static constexpr int inputs = 6, outputs = 6;
  static HWY_INLINE void apply(const Lanes* x, Lanes* y) {
    y[0] = add_scaled(add_scaled(x[4], -aa - bb, x[2]), aa * bb, x[0]);
    at_both_signs(add_scaled(x[4], -bb, x[2]), a, add_scaled(x[3], -bb, x[1]), y + 1);
    at_both_signs(add_scaled(x[4], -aa, x[2]), b, add_scaled(x[3], -aa, x[1]), y + 3);
    y[5] = add_scaled(add_scaled(x[5], -aa - bb, x[3]), aa * bb, x[1]);
  }
};

struct FromFilter {
  static constexpr int inputs = 3, outputs = 6;
  static HWY_INLINE void apply(const Lanes* x, Lanes* y) {
    y[0] = splat(weight_0) * x[0];
    at_both_signs(splat(weight_a) * add_scaled(x[0], aa, x[2]), weight_a * a, x[1], y + 1);
    at_both_signs(splat(weight_b) * add_scaled(x[0], bb, x[2]), weight_b * b, x[1], y + 3);
    y[5] = x[2];
  }
};

struct ToTile {
  static constexpr int inputs = 6, outputs = 4;
  static HWY_INLINE void apply(const Lanes* x, Lanes* y) {
    y[0] = x[0] + (x[1] + x[2]) + (x[3] + x[4]);
    y[1] = add_scaled(splat(a) * (x[1] - x[2]), b, x[3] - x[4]);
    y[2] = add_scaled(splat(aa) * (x[1] + x[2]), bb, x[3] + x[4]);
    y[3] = add_scaled(add_scaled(x[5], aa * a, x[1] - x[2]), bb * b, x[3] - x[4]);
  }
};

struct FromTile {
  static constexpr int inputs = 4, outputs = 6;
  static HWY_INLINE void apply(const Lanes* x, Lanes* y) {
    y[0] = x[0];
    at_both_signs(add_scaled(x[0], aa, x[2]), a, add_scaled(x[1], aa, x[3]), y + 1);
    at_both_signs(add_scaled(x[0], bb, x[2]), b, add_scaled(x[1], bb, x[3]), y + 3);
    y[5] = x[3];
  }
};

struct ToFilter {
  static constexpr int inputs = 6, outputs = 3;
  static HWY_INLINE void apply(const Lanes* x, Lanes* y) {
    y[0] = add_scaled(add_scaled(splat(weight_0) * x[0], weight_a, x[1] + x[2]), weight_b, x[3] + x[4]);
    y[1] = add_scaled(splat(weight_a * a) * (x[1] - x[2]), weight_b * b, x[3] - x[4]);
    y[2] = add_scaled(add_scaled(x[5], weight_a * aa, x[1] + x[2]), weight_b * bb, x[3] + x[4]);
  }
};

/// Applies a rule to each row of a square, and then to each column.
template <class Rule>
void transform_square(float* const* pixels, float* transformed, int64_t position_step, int channels) {
  constexpr bool reads_pixels = Rule::outputs == winograd_patch;
  for (int channel = 0; channel < channels; channel += lane_count) {
    Lanes rows[Rule::inputs][Rule::outputs];
    Lanes line[Rule::inputs];
    KSHOT_UNROLL
    for (int row = 0; row < Rule::inputs; ++row) {
      KSHOT_UNROLL
      for (int column = 0; column < Rule::inputs; ++column) {
        const int index = row * Rule::inputs + column;
        // The next patch is a tile further right, and six rows at once are too many for the hardware's
        // prefetcher.
        if (std::is_same_v<Rule, FromPatch> && column >= winograd_patch - winograd_tile) {
          hwy::Prefetch(pixels[index] + winograd_tile * channels + channel);
        }
        line[column] = load((reads_pixels ? pixels[index] : transformed + index * position_step) + channel);
      }
      Rule::apply(line, rows[row]);
    }
    KSHOT_UNROLL
    for (int column = 0; column < Rule::outputs; ++column) {
      KSHOT_UNROLL
      for (int row = 0; row < Rule::inputs; ++row) line[row] = rows[row][column];
      Lanes result[Rule::outputs];
      Rule::apply(line, result);
      KSHOT_UNROLL
      for (int row = 0; row < Rule::outputs; ++row) {
        const int index = row * Rule::outputs + column;
        store(result[row], (reads_pixels ? transformed + index * position_step : pixels[index]) + channel);
      }
    }
  }
}

void run_transform(WinogradTransform transform, float* const* pixels, float* transformed,
                   int64_t position_step, int channels) {
  constexpr decltype(&transform_square<FromPatch>) in_order[] = {
      transform_square<FromPatch>, transform_square<FromFilter>, transform_square<ToTile>,
      transform_square<FromTile>, transform_square<ToFilter>};
  in_order[static_cast<int>(transform)](pixels, transformed, position_step, channels);
}

}  // namespace
}  // namespace kshot::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kshot {

HWY_EXPORT(run_transform);

void winograd_transform(WinogradTransform transform, float* const* pixels, float* transformed,
                        int64_t position_step, int channels) {
  HWY_DYNAMIC_DISPATCH(run_transform)(transform, pixels, transformed, position_step, channels);
}

}  // namespace kshot
#endif
