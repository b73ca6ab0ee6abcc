#pragma once

namespace cubake::lazy {

/// A kernel's address may be handed to code that cubake did not build, which then names it to the
/// CUDA runtime. If that runtime is a shared library, this sends everyone's calls through the
/// wrappers. It is done once for each runtime, and not under the Lock.
void redirect_other_callers();

}  // namespace cubake::lazy
