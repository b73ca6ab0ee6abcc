#pragma once

#include <optional>
#include <string>

#include "support/environment.h"
#include "support/units.h"

namespace cubake {

/// The free space there. Nothing if no folder can be made.
std::optional<Bytes> room_in(const std::string& folder);
/// The folder to make scratch space in: TMPDIR if it has room, else another that has. Throws Error,
/// naming the full folder, if none has.
std::string choose_scratch_parent(const Environment& env, const std::string& cache_dir);
/// Whether files there take memory, as on tmpfs.
bool is_in_memory(const std::string& folder);

}  // namespace cubake
