#include "norm_band.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/norm_band.cpp"
#include <hwy/foreach_target.h>
// These come after it, once for each instruction set.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kshot::HWY_NAMESPACE {
namespace {

#include "lanes.inc"

HWY_INLINE Lanes exponential(Lanes value) { return hn::Exp(LaneTag(), value); }

#include "../shared/norm_window.inc"

void sum_moments(const BandView<float>& band, float* sums) {
  const int pixels = band.rows * band.width;
  // A few pixels at a time, so that memory is read in order and the sums still stay in registers.
  constexpr int run = 8;
  for (int first = 0; first < pixels; first += run) {
    const int last = std::min(first + run, pixels);
    for (int channel = 0; channel < band.channels; channel += lane_count) {
      const float* z = band.convolved + channel;
      const Lanes pivot = load(z);
      LanePair total{splat(0), splat(0)};
      for (int pixel = first; pixel < last; ++pixel)
        total = add_deviation(total, load(z + pixel * band.channels), pivot);
      total = {total.first + load(sums + channel), total.second + load(sums + band.channels + channel)};
      if (last == pixels) total = moments_from(total, pivot, pixels);
      store(total.first, sums + channel);
      store(total.second, sums + band.channels + channel);
    }
  }
}

/// The view is a copy, so the compiler knows that no store changes it.
template <NormPass Pass, int Side>
void visit_windows(const BandView<float> band, float* sums) {  // NOLINT(performance-unnecessary-value-param)
  for (int row = 0; row < windows_along<Pass, Side>(band.rows); ++row) {
    for (int column = 0; column < windows_along<Pass, Side>(band.width); ++column) {
      for (int channel = 0; channel < band.channels; channel += lane_count) {
        const LanePair terms = Window<Side, float>{band, row, column, channel}.template run<Pass>();
        if constexpr (Pass == NormPass::gradient_sums) {
          store(load(sums + channel) + terms.first, sums + channel);
          store(load(sums + band.channels + channel) + terms.second, sums + band.channels + channel);
        }
      }
    }
  }
}

template <NormPass Pass>
void visit_band(const BandView<float>& band, bool pool, float* sums) {
  (pool ? visit_windows<Pass, 2> : visit_windows<Pass, 1>)(band, sums);
}

void run_band(NormPass pass, const NormJob& job, int index, const float* convolved,
              float* convolved_gradient) {
  BandView<float> band = view_of<float>(job, band_at(job, index));
  band.convolved = convolved;
  band.convolved_gradient = convolved_gradient;
  float* sums = job.sums_of(index);
  if (pass == NormPass::moments || pass == NormPass::gradient_sums) std::fill_n(sums, 2 * job.channels, 0.0F);
  switch (pass) {
    case NormPass::moments:
      return sum_moments(band, sums);
    case NormPass::output:
      return visit_band<NormPass::output>(band, job.pool, sums);
    case NormPass::gradient_sums:
      return visit_band<NormPass::gradient_sums>(band, job.pool, sums);
    case NormPass::input_gradient:
      return visit_band<NormPass::input_gradient>(band, job.pool, sums);
  }
}

}  // namespace
}  // namespace kshot::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kshot {

HWY_EXPORT(run_band);

void run_norm_band(NormPass pass, const NormJob& job, int band, const float* convolved,
                   float* convolved_gradient) {
  HWY_DYNAMIC_DISPATCH(run_band)(pass, job, band, convolved, convolved_gradient);
}

}  // namespace kshot
#endif
