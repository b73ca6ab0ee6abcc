#pragma once

namespace cubake::forking {

/// Takes the engine's first message, and gives the path of the prefix.
const char* receive_setup();

/// Forks once for each request, and returns only in the copies, with the request's fields. The
/// process ends when the engine has gone.
const char* const* serve_forks();

/// Makes `descriptor` mean the file at `path`.
void redirect(int descriptor, const char* path, int flags);

}  // namespace cubake::forking
