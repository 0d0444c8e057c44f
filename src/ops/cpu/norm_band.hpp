#pragma once

#include "../shared/norm_job.hpp"

namespace kshot {

/// One pass over one band of fp32 images. The band's part of the convolution's output and of its gradient are
/// given apart from the job, since they may exist only in a thread's scratch memory.
void run_norm_band(NormPass pass, const NormJob& job, int band, const float* convolved,
                   float* convolved_gradient);

}  // namespace kshot
