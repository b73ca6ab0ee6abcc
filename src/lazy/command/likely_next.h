#pragma once
// Guesses which kernels a program will launch after one that it has just asked for.

#include "lazy/recipe/recipe.h"

namespace cubake::lazy {

struct Candidate {
  const Recipe* recipe = nullptr;
  const Kernel* kernel = nullptr;
};

/// The most likely first. They are the instances of other kernels whose names, files and template
/// arguments are most like those of `kernel`, with a backward pass taken to be like its forward.
std::vector<Candidate> likely_next(const std::vector<Recipe>& recipes, const Recipe& recipe,
                                   const Kernel& kernel);

}  // namespace cubake::lazy
