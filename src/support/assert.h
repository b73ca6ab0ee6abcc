#pragma once

namespace cubake {

/// Prints the broken invariant and aborts.
[[noreturn]] void fail_assertion(const char* condition, const char* file, int line);

}  // namespace cubake

/// States an invariant of cubake's own code; bad input is an Error instead. It is checked in
/// release builds too. An engine that aborts costs only time, because the build then runs its
/// commands plainly, whereas one that goes on could hand out a wrong object.
#define CUBAKE_ASSERT(condition) \
  ((condition) ? void() : ::cubake::fail_assertion(#condition, __FILE__, __LINE__))
