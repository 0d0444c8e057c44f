#pragma once

#include <cuda_runtime_api.h>

#include "../shared/mask_job.hpp"
#include "../shared/norm_job.hpp"
#include "../shared/pixel_job.hpp"

namespace kshot {

// Each queues its kernels on `stream`, and leaves a failure to cudaGetLastError.

void launch_norm_forward(const NormJob& job, cudaStream_t stream);
void launch_norm_backward(const NormJob& job, cudaStream_t stream);
void launch_prepare_images(const PixelJob& job, cudaStream_t stream);
void launch_draw_mask(const MaskJob& job, cudaStream_t stream);

}  // namespace kshot
