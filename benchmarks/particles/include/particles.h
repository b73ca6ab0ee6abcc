#pragma once

struct Particle {
  float position;
  float velocity;
};

// Advances the particles on the GPU. Throws if CUDA reports an error.
void simulate(Particle* particles, int count, int steps);

#ifdef __CUDACC__
__device__ float spring_force(Particle particle);
__device__ Particle advance(Particle particle, float seconds);
#endif
