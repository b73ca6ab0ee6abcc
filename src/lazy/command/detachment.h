#pragma once

#include "support/fd.h"

namespace cubake::lazy {

/// The library waits for the process that it has started. The work is done in a child of that,
/// which can then go on with uploads and with other kernels.
class Detachment {
 public:
  /// Returns only in the child.
  Detachment();

  /// After the answer. It lets go of the program's streams too.
  void release();

 private:
  Fd release_;
};

}  // namespace cubake::lazy
