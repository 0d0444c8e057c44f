// Highway's widest vector, under the names that the shared maths uses. Included once for each instruction set.

namespace hn = hwy::HWY_NAMESPACE;

using LaneTag = hn::CappedTag<float, 16>;
using Lanes = hn::Vec<LaneTag>;
constexpr int lane_count = hn::MaxLanes(LaneTag());

HWY_INLINE Lanes splat(float value) { return hn::Set(LaneTag(), value); }
HWY_INLINE Lanes load(const float* source) { return hn::LoadU(LaneTag(), source); }
HWY_INLINE void store(Lanes value, float* target) { hn::StoreU(value, LaneTag(), target); }
HWY_INLINE Lanes multiply_add(Lanes a, Lanes b, Lanes c) { return hn::MulAdd(a, b, c); }
HWY_INLINE Lanes choose(hn::Mask<LaneTag> mask, Lanes yes, Lanes no) { return hn::IfThenElse(mask, yes, no); }

#define KSHOT_INLINE HWY_INLINE
#define KSHOT_UNROLL _Pragma("GCC unroll 16")
