#pragma once
// What the embedded code itself calls in the CUDA runtime. It is built without a toolkit, and
// serves CUDA 12 and 13 alike.

#include <cstddef>
#include <cstdint>

#include "lazy/recipe/cuda_calls.h"

// NOLINTBEGIN(clang-diagnostic-reserved-identifier): the names are NVIDIA's.
#pragma GCC visibility push(default)
extern "C" {
void** __cudaRegisterFatBinary(void* wrapper);
void __cudaRegisterFatBinaryEnd(void** module);
void __cudaUnregisterFatBinary(void** module);
void __cudaRegisterFunction(void** module, const void* host, const char* device, const char* name,
                            int thread_limit, void*, void*, void*, void*, void*);
void __cudaRegisterVar(void** module, const void* host, const char* device, const char* name,
                       int is_extern, std::size_t size, int is_constant, int is_global);
int cudaGetDeviceCount(int* count);
int cudaDeviceGetAttribute(int* value, int attribute, int device);
int cudaRuntimeGetVersion(int* version);

// CUDA 12 lacks these.
__attribute__((weak)) int __cudaGetKernel(void** kernel, const void* host);
__attribute__((weak)) int __cudaLaunchKernel(void*, std::uintptr_t, std::uintptr_t, std::uintptr_t,
                                             std::uintptr_t, void**, std::size_t, void*);
__attribute__((weak)) decltype(__cudaLaunchKernel) __cudaLaunchKernel_ptsz;
}
#pragma GCC visibility pop
// NOLINTEND(clang-diagnostic-reserved-identifier)

namespace cubake::lazy {

constexpr int kCudaSuccess = 0;
constexpr int kCudaErrorMemoryAllocation = 2;
constexpr int kCudaErrorInvalidDeviceFunction = 98;

/// Tells this library's copy of the CUDA runtime from any other in the process.
inline const void* this_cuda_runtime() {
  return reinterpret_cast<const void*>(&__cudaRegisterFatBinary);
}

/// Makes cudaGetLastError report a failure, as it has to after `kernel<<<...>>>()`. Returns the
/// error's code.
int raise_cuda_error();

/// One of CUBAKE_CUDA_CALLS.
struct WrappedCall {
  void* original;  ///< Null if this version of CUDA lacks it.
  void* wrapper;
};

#define CUBAKE_ENUMERATE(name, ...) k_##name,
enum CallIndex : std::uint8_t { CUBAKE_CUDA_CALLS(CUBAKE_ENUMERATE) kCallCount };
#undef CUBAKE_ENUMERATE

WrappedCall wrapped_call(std::size_t index);
/// The wrappers find the originals there, so redirecting has to leave it alone.
bool is_in_table_of_originals(const void* place);

}  // namespace cubake::lazy
