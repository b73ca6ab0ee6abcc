#pragma once

#include <optional>

#include "support/command.h"

namespace cubake {

/// The compiler's own command, with no ccache or sccache in front of it or linked under its name,
/// and no script that only forwards to it. Nothing if the real compiler cannot be found, or the
/// cache would change its command.
std::optional<Command> without_compiler_cache(Command command);

}  // namespace cubake
