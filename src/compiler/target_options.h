#pragma once

#include "gpu/images.h"
#include "support/command.h"

namespace cubake {

/// A command, seen as the GPU code that it asks for.
class TargetOptions {
 public:
  virtual ~TargetOptions() = default;

  /// Each image once. Empty if the command leaves the choice to the compiler.
  virtual const Images& images() const = 0;
  /// Whether a device link is still to come.
  virtual bool is_relocatable() const = 0;
  /// The absolute paths that the command may write.
  virtual Words outputs() const = 0;
  /// The same command with only these of its images. Throws Error if no options can say that.
  virtual Command with_only(const Images& kept) const = 0;
};

}  // namespace cubake
