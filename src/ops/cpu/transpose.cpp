#include "transpose.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/transpose.cpp"
#include <hwy/foreach_target.h>
// This comes after it, once for each instruction set.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kshot::HWY_NAMESPACE {
namespace {

#include "lanes.inc"

/// log₂ n perfect shuffles transpose an n×n square.
HWY_INLINE void transpose_square(Lanes* square) {
  KSHOT_UNROLL
  for (int round = 1; round < lane_count; round *= 2) {
    Lanes next[lane_count];
    KSHOT_UNROLL
    for (int i = 0; i < lane_count / 2; ++i) {
      next[2 * i] = hn::InterleaveWholeLower(LaneTag(), square[i], square[i + lane_count / 2]);
      next[2 * i + 1] = hn::InterleaveWholeUpper(LaneTag(), square[i], square[i + lane_count / 2]);
    }
    KSHOT_UNROLL
    for (int i = 0; i < lane_count; ++i) square[i] = next[i];
  }
}

void transpose_squares(const float* source, int64_t source_step, int rows, int columns, float* target) {
  const int64_t target_step = whole_lines(rows);
  for (int row = 0; row < rows; row += lane_count) {
    for (int column = 0; column < columns; column += lane_count) {
      Lanes square[lane_count];
      KSHOT_UNROLL
      for (int i = 0; i < lane_count; ++i)
        square[i] = load(source + HWY_MIN(row + i, rows - 1) * source_step + column);
      transpose_square(square);
      KSHOT_UNROLL
      for (int i = 0; i < lane_count; ++i) store(square[i], target + (column + i) * target_step + row);
    }
  }
}

}  // namespace
}  // namespace kshot::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kshot {

HWY_EXPORT(transpose_squares);

void transpose_matrix(const float* source, int64_t source_step, int rows, int columns, float* target) {
  HWY_DYNAMIC_DISPATCH(transpose_squares)(source, source_step, rows, columns, target);
}

}  // namespace kshot
#endif
