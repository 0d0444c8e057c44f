#include "../backend.hpp"
#include "kshot/core/error.hpp"

namespace kshot {

const Backend& cuda_backend() { throw Failure("this build of kshot has no CUDA kernels"); }

}  // namespace kshot
