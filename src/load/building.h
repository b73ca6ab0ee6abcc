#pragma once
// Builds an extension, and records the outcome if all of its inputs are known.

#include "load/builds.h"
#include "support/error.h"

namespace cubake::load {

/// The request must be made again, with `torch_abi_flags`.
struct TorchMustBeAsked : Error {
  TorchMustBeAsked() : Error("this torch has to be imported first") {}
};

struct Builder {
  const Extension& extension;
  const Store& store;
  const FileDigests& digests;
  Gpus& gpus;
  const Builds& builds;

  /// Throws Error with the compiler's message if it fails. `env` is this process's own.
  Build build(Environment env) const;
};

}  // namespace cubake::load
