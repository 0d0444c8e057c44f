#pragma once

// The headers in this folder hold the maths that the CPU's loops and the GPU's kernels both run.
#ifdef __CUDACC__
#define KSHOT_HOST_DEVICE __host__ __device__ inline
#else
#define KSHOT_HOST_DEVICE inline
#endif
