#include "square.h"

__global__ void square(double* value) { *value *= *value; }

const char* square_on_gpu(double* value) {
  double* on_gpu = nullptr;
  if (cudaMalloc(&on_gpu, sizeof *value) == cudaSuccess) {
    cudaMemcpy(on_gpu, value, sizeof *value, cudaMemcpyHostToDevice);
    square<<<1, 1>>>(on_gpu);
    cudaMemcpy(value, on_gpu, sizeof *value, cudaMemcpyDeviceToHost);
    cudaFree(on_gpu);
  }
  const cudaError_t error = cudaGetLastError();
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}
