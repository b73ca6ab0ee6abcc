#include "particles.h"

__device__ float spring_force(Particle particle) {
  return -sinf(particle.position) - 0.1f * particle.velocity;
}
