#include "cases.h"

cudaError_t launch_from_other_object(const void* kernel, int* out) {
  void* arguments[] = {&out};
  return cudaLaunchKernel(kernel, dim3(1), dim3(1), arguments, 0, nullptr);
}
