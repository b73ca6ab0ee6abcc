#pragma once
// The toolkit and the gcc that fit torch, for an extension with CUDA.

#include "load/extension.h"

namespace cubake::load {

/// `env` with such tools selected. With `will_build`, it may fetch a toolkit, and says what it
/// chose.
Environment with_supplied_tools(const Extension& extension, const Environment& env, Gpus& gpus,
                                bool will_build);

}  // namespace cubake::load
