#pragma once

// Four neighbouring channels, under the names that the shared maths uses. A thread loads them in one
// instruction.

#include <cuda_bf16.h>

#define KSHOT_INLINE __device__ __forceinline__
#define KSHOT_UNROLL _Pragma("unroll")

namespace kshot {

constexpr int lane_count = 4;

template <class T>
struct alignas(lane_count * sizeof(T)) Four {
  T lane[lane_count];
};

using Lanes = Four<float>;

template <class Function>
KSHOT_INLINE auto each_lane(Function function) {
  return Four<decltype(function(0))>{{function(0), function(1), function(2), function(3)}};
}

#define KSHOT_LANE_OPERATOR(sign)                                      \
  KSHOT_INLINE auto operator sign(Lanes a, Lanes b) {                  \
    return each_lane([&](int i) { return a.lane[i] sign b.lane[i]; }); \
  }
KSHOT_LANE_OPERATOR(+)
KSHOT_LANE_OPERATOR(-)
KSHOT_LANE_OPERATOR(*)
KSHOT_LANE_OPERATOR(/)
KSHOT_LANE_OPERATOR(<)
KSHOT_LANE_OPERATOR(>)
KSHOT_LANE_OPERATOR(==)

KSHOT_INLINE Lanes splat(float value) { return {{value, value, value, value}}; }

template <class T>
KSHOT_INLINE Lanes load(const T* source) {
  const Four<T> stored = *reinterpret_cast<const Four<T>*>(source);
  return each_lane([&](int i) { return static_cast<float>(stored.lane[i]); });
}

template <class T>
KSHOT_INLINE void store(Lanes value, T* target) {
  *reinterpret_cast<Four<T>*>(target) = each_lane([&](int i) { return static_cast<T>(value.lane[i]); });
}

KSHOT_INLINE Lanes multiply_add(Lanes a, Lanes b, Lanes c) {
  return each_lane([&](int i) { return fmaf(a.lane[i], b.lane[i], c.lane[i]); });
}

KSHOT_INLINE Lanes choose(Four<bool> mask, Lanes yes, Lanes no) {
  return each_lane([&](int i) { return mask.lane[i] ? yes.lane[i] : no.lane[i]; });
}

KSHOT_INLINE Lanes exponential(Lanes value) {
  return each_lane([&](int i) { return expf(value.lane[i]); });
}

}  // namespace kshot
