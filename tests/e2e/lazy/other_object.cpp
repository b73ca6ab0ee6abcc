#include "cases.h"

// The loader fills this in, as it does a table of functions.
static decltype(&cudaLaunchKernel) volatile launch = cudaLaunchKernel;

cudaError_t launch_from_other_object(const void* kernel, int* out) {
  void* arguments[] = {&out};
#ifdef THROUGH_POINTER
  return launch(kernel, dim3(1), dim3(1), arguments, 0, nullptr);
#else
  return cudaLaunchKernel(kernel, dim3(1), dim3(1), arguments, 0, nullptr);
#endif
}
