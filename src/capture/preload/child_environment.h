#pragma once
// The environment of a program that is about to start, made in memory that the caller provides.

#include "capture/preload/state.h"

namespace cubake {

/// Bytes enough for either function below.
size_t room_for_environment(Strings env, std::string_view call);
/// With all of capture's variables, and with `call` for the client unless it is empty. Entries that
/// need no change are `env`'s own.
Strings watched_environment(Strings env, std::string_view call, void* room);
Strings unwatched_environment(Strings env, void* room);

/// The scratch folder, if this process is part of look-ahead. Otherwise it is empty.
std::string_view look_ahead_folder();

}  // namespace cubake
