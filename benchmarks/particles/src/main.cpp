#include <cstdio>

#include "particles.h"

int main() {
  Particle particle{1.0f, 0.0f};
  simulate(&particle, 1, 100);
  std::printf("%f\n", particle.position);
}
