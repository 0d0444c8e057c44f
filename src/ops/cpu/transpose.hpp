#pragma once

#include <cstdint>

namespace kshot {

/// The floats in the widest vector, and in a cache line.
constexpr int line_floats = 16;

constexpr int whole_lines(int floats) { return (floats + line_floats - 1) / line_floats * line_floats; }

/// Copies [rows, columns] to [columns, whole_lines(rows)]. `columns` is a multiple of 16.
void transpose_matrix(const float* source, int64_t source_step, int rows, int columns, float* target);

}  // namespace kshot
