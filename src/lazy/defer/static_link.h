#pragma once
// A kernel's address may go to an object that is not lazy, which then names it to the CUDA runtime.
// With a shared runtime, the embedded code redirects such calls. With a static one, only the linker
// can.

#include "plan/compile.h"

namespace cubake::lazy {

/// For a link that has succeeded: the same link with those calls wrapped, if it needs that.
std::optional<Compile> link_with_wrapped_calls(const Compile& link);

}  // namespace cubake::lazy
