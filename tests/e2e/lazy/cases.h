#pragma once

#include <cuda_runtime_api.h>

/// Runs the case with this name, whose kernels write one number to `out` on the GPU. Returns the
/// number that it should be, or -1 if there is no such case.
extern "C" int run_case(const char* name, int* out);

/// Launches a kernel of one argument, from code that nvcc has not seen.
extern "C" cudaError_t launch_from_other_object(const void* kernel, int* out);
