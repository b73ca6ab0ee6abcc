#pragma once
// Makes a lazy object: the host's object, the recipe, and the code that loads kernels, in one file
// that any linker takes as it takes the plain object.

#include <functional>

#include "lazy/recipe/recipe.h"

namespace cubake::lazy {

/// Stands in for fatbinary's C file. The stubs then register the recipe in place of a fatbin.
constexpr std::string_view kFatbinSource =
    "extern \"C\" __attribute__((visibility(\"hidden\"))) const char cubake_lazy_recipe[];\n"
    "#define __fatDeviceText cubake_lazy_recipe\n";

/// Cuts the text of the file `name` into chunks, and lists those in the recipe. The records of new
/// chunks are added to `chunks`, by their digest.
void add_file(Recipe& recipe, const std::string& name, std::string_view text,
              std::map<std::string, std::string>& chunks);

/// Runs a program of binutils, or throws.
using RunTool = std::function<void(const Words& argv)>;

/// Writes `object` from `host_object`. Throws Error, with the reason, if that cannot be made lazy.
void embed(const Recipe& recipe, const std::map<std::string, std::string>& chunks,
           const std::string& host_object, const std::string& object, const RunTool& run_tool);

/// Tells a lazy object where this cubake is.
void set_origin(const std::string& object);

}  // namespace cubake::lazy
