#pragma once
// The two places from which a lazy library gets machine code: its own file, and cubake.

#include <cstddef>

#include "lazy/recipe/format.h"

namespace cubake::lazy {

struct Code {
  Answer answer = Answer::kFailed;
  char* bytes = nullptr;  ///< From malloc: a fatbin, or else a message with a null at its end.
};

/// What `cubake lazy finish` has stored for all of `gpus`. An empty `name` asks for the whole file.
/// There are no bytes if it has not.
Code read_stored_code(const RecipeHeader& recipe, const char* name, const GpuSet& gpus);

/// Runs cubake, which finds the code in its cache or compiles it. There are no bytes if no cubake
/// answered.
Code ask_cubake(const RecipeHeader& recipe, const char* name, const GpuSet& gpus);

/// Writes the path of the file that this code was loaded from; it is empty if that is unknown.
void find_own_file(char* path, std::size_t room);

}  // namespace cubake::lazy
