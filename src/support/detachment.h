#pragma once

#include "support/fd.h"

namespace cubake {

/// Moves the work to a child, which may go on after its caller has stopped waiting. The process
/// that the caller started ends at `release`, or as if killed if the child ends before that.
class Detachment {
 public:
  /// Returns only in the child.
  Detachment();

  /// It lets go of the caller's streams too, since whoever reads those would wait for the child.
  void release();

 private:
  Fd release_;
};

}  // namespace cubake
