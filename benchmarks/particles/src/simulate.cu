#include <stdexcept>
#include <string>

#include "particles.h"

namespace {

// The message puts the checkout's path into the object, as most projects' checks do.
void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(std::string(__FILE__ ": ") + cudaGetErrorString(status));
}

__global__ void run(Particle* particles, int steps) {
  for (int step = 0; step < steps; ++step)
    particles[blockIdx.x] = advance(particles[blockIdx.x], 0.01f);
}

}  // namespace

void simulate(Particle* particles, int count, int steps) {
  const size_t bytes = count * sizeof(Particle);
  Particle* on_device = nullptr;
  check(cudaMalloc(&on_device, bytes));
  check(cudaMemcpy(on_device, particles, bytes, cudaMemcpyHostToDevice));
  run<<<count, 1>>>(on_device, steps);
  check(cudaMemcpy(particles, on_device, bytes, cudaMemcpyDeviceToHost));
  check(cudaFree(on_device));
}
