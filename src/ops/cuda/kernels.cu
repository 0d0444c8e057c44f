// A block takes one band and 64 channels: its x axis runs over the channels, and its y axis over the band's
// windows. There are no atomic additions, so results repeat exactly.

#include "kernels.hpp"
#include "lanes.cuh"

namespace kshot {
namespace {

#include "../shared/norm_window.inc"

constexpr int channel_threads = 16;
constexpr int window_threads = 16;
constexpr int block_threads = channel_threads * window_threads;

unsigned blocks_for(int64_t count, int per_block) { return (count + per_block - 1) / per_block; }

KSHOT_INLINE int own_channel() { return (blockIdx.y * channel_threads + threadIdx.x) * lane_count; }
KSHOT_INLINE int64_t own_index() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

/// The sum along the block's y axis. Every thread of the block must call it.
KSHOT_INLINE LanePair block_sum(LanePair own) {
  __shared__ LanePair parts[window_threads][channel_threads];
  parts[threadIdx.y][threadIdx.x] = own;
  __syncthreads();
  LanePair total{splat(0), splat(0)};
  for (const auto& row : parts) total = total + row[threadIdx.x];
  return total;
}

KSHOT_INLINE void store_band_sums(const NormJob& job, LanePair sums) {
  store(sums.first, job.sums_of(blockIdx.x) + own_channel());
  store(sums.second, job.sums_of(blockIdx.x) + job.channels + own_channel());
}

template <class T>
__global__ void __launch_bounds__(block_threads) sum_moments(const NormJob job) {
  const BandView<T> band = view_of<T>(job, band_at(job, blockIdx.x));
  if (!band.gives_statistics) return;
  const bool has_channel = own_channel() < job.channels;
  const int pixels = band.rows * band.width;
  Lanes pivot = splat(0);
  LanePair sums{splat(0), splat(0)};
  if (has_channel) {
    const T* z = band.convolved + own_channel();
    pivot = load(z);
#pragma unroll 4
    for (int pixel = threadIdx.y; pixel < pixels; pixel += window_threads) {
      sums = add_deviation(sums, load(z + int64_t{pixel} * band.channels), pivot);
    }
  }
  sums = block_sum(sums);
  if (has_channel && threadIdx.y == 0) store_band_sums(job, moments_from(sums, pivot, pixels));
}

template <NormPass Pass, int Side, class T>
__global__ void __launch_bounds__(block_threads) visit_windows(const NormJob job) {
  const BandView<T> band = view_of<T>(job, band_at(job, blockIdx.x));
  const bool has_channel = own_channel() < job.channels;
  const int columns = windows_along<Pass, Side>(band.width);
  const int windows = has_channel ? windows_along<Pass, Side>(band.rows) * columns : 0;
  LanePair sums{splat(0), splat(0)};
  for (int index = threadIdx.y; index < windows; index += window_threads) {
    sums = sums + Window<Side, T>{band, index / columns, index % columns, own_channel()}.template run<Pass>();
  }
  if constexpr (Pass == NormPass::gradient_sums) {
    sums = block_sum(sums);
    if (has_channel && threadIdx.y == 0) store_band_sums(job, sums);
  }
}

__global__ void fill_forward_columns(const NormJob job) {
  if (own_index() < job.table_row_size()) fill_forward_table(job, own_index());
}

__global__ void fill_backward_columns(const NormJob job) {
  if (own_index() < job.table_row_size()) fill_backward_table(job, own_index());
}

__global__ void prepare_pixels(const PixelJob job) {
  const int64_t row = own_index() / job.width;
  const int64_t image = row / job.height;
  if (image >= job.images) return;
  const ImageTransform& transform = job.transforms[image];
  const int column = source_column(job, transform, own_index() % job.width);
  prepare_pixel(job, transform, source_row(job, image, row % job.height) + 3 * column,
                job.output + 3 * own_index());
}

__global__ void draw_mask_elements(const MaskJob job) {
  const int64_t group = own_index() / job.group_size;
  if (group < job.groups) draw_mask_element(job, group, own_index() % job.group_size);
}

template <class Job>
void launch_for_each(void (*kernel)(Job), int64_t count, const Job& job, cudaStream_t stream) {
  if (count > 0) kernel<<<blocks_for(count, block_threads), block_threads, 0, stream>>>(job);
}

void launch_on_bands(void (*kernel)(NormJob), const NormJob& job, cudaStream_t stream) {
  const dim3 grid(job.bands(), blocks_for(job.channels, channel_threads * lane_count));
  kernel<<<grid, dim3(channel_threads, window_threads), 0, stream>>>(job);
}

template <NormPass Pass>
void launch_pass(const NormJob& job, cudaStream_t stream) {
  void (*const kernels[2][2])(NormJob) = {
      {visit_windows<Pass, 1, float>, visit_windows<Pass, 2, float>},
      {visit_windows<Pass, 1, __nv_bfloat16>, visit_windows<Pass, 2, __nv_bfloat16>}};
  launch_on_bands(kernels[job.bf16][job.pool], job, stream);
}

}  // namespace

void launch_norm_forward(const NormJob& job, cudaStream_t stream) {
  void (*const moments[2])(NormJob) = {sum_moments<float>, sum_moments<__nv_bfloat16>};
  if (job.statistics_images > 0) launch_on_bands(moments[job.bf16], job, stream);
  launch_for_each(fill_forward_columns, job.table_row_size(), job, stream);
  launch_pass<NormPass::output>(job, stream);
}

void launch_norm_backward(const NormJob& job, cudaStream_t stream) {
  launch_pass<NormPass::gradient_sums>(job, stream);
  launch_for_each(fill_backward_columns, job.table_row_size(), job, stream);
  launch_pass<NormPass::input_gradient>(job, stream);
}

void launch_prepare_images(const PixelJob& job, cudaStream_t stream) {
  launch_for_each(prepare_pixels, int64_t{job.images} * job.height * job.width, job, stream);
}

void launch_draw_mask(const MaskJob& job, cudaStream_t stream) {
  launch_for_each(draw_mask_elements, job.groups * job.group_size, job, stream);
}

}  // namespace kshot
