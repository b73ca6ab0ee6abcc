#include "particles.h"

__device__ Particle advance(Particle particle, float seconds) {
  const float velocity = particle.velocity + spring_force(particle) * seconds;
  return {particle.position + velocity * seconds, velocity};
}
