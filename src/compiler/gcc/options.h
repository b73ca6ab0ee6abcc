#pragma once
// The command line of gcc and clang.

#include <string_view>

#include "plan/compile.h"

namespace cubake {

/// Fills `compile` from its original command. `recording_options` make this compiler record its
/// whole command line in the object.
void read_gcc_options(Compile& compile,
                      std::initializer_list<std::string_view> recording_options = {});

/// Whether an option writes or reads files of its own, or reports on the run itself.
bool has_side_effects(std::string_view gcc_option);
/// The same for a variable.
bool asks_for_side_effects(std::string_view variable);
/// Whether a one-word option is known to affect nothing but the object and the diagnostics.
bool is_plain_gcc_option(std::string_view option);

/// Checks that `inputs` is one source, and fills in the default names of outputs. `own_language`
/// is one that the compiler takes beside C and C++, such as "cu", and is also its files' extension.
void settle_files(Compile& compile, const Words& inputs, std::string_view language,
                  std::string_view own_language = "");

}  // namespace cubake
