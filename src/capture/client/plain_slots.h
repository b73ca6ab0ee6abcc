#pragma once
// Once the engine is gone, the commands that it would have queued take turns by themselves.

#include "capture/launch.h"
#include "support/fd.h"

namespace cubake {

/// Locks on the bytes of one file. To be made before the engine is asked, since the file may be
/// gone by the time that it is needed.
class PlainSlots {
 public:
  explicit PlainSlots(const Launch& launch);

  /// Waits for one of the launch's jobs, which is held for as long as this object lives. False if
  /// locks cannot be had.
  bool take();

 private:
  bool lock(int command, short type, unsigned byte) const;

  Fd file_;
  unsigned jobs_;
  unsigned depth_;
};

}  // namespace cubake
