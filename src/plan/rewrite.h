#pragma once

#include <sys/types.h>

#include "plan/compile.h"

namespace cubake {

/// An optional change to what a build's commands compile, such as `--arch`. It is applied after a
/// command has been read and before it is planned. A rewrite that cannot be applied returns the
/// compile unchanged, and says why in a note.
class Rewrite {
 public:
  virtual ~Rewrite() = default;

  /// For a command that look-ahead has announced. It must give what `apply` will give later.
  virtual Compile preview(Compile compile) = 0;
  /// For a command that the build has asked for, through the client process `caller`. `request` is
  /// unique in the build.
  virtual Compile apply(Compile compile, std::uint64_t request, pid_t caller) = 0;
  /// Called before the caller hears that its command has succeeded.
  virtual void on_success(std::uint64_t request) = 0;
};

}  // namespace cubake
