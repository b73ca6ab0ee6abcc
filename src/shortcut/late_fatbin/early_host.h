#pragma once
// With the fatbin left for later, the host compiler needs only cudafe++'s output and cicc's stub.
// So it runs beside ptxas, and beside cicc for the other targets.

#include <atomic>
#include <string>

#include "plan/plan.h"
#include "run/runner.h"

namespace cubake {

class EarlyHost {
 public:
  /// Lets the plan's host compile start before the fatbin exists, if it can do without it.
  void rewrite(Plan& plan);
  /// Call it when a step has ended. It never waits.
  void note_end(const Step& step);

  bool lacks_fatbin() const { return lacks_fatbin_; }
  /// Waits without a slot.
  void await_fatbin(StepContext& context) const;
  /// The C file that fatbinary writes for no images at all. Throws Error if it cannot.
  std::string source_without_images() const;

 private:
  Step bundle_;
  std::atomic<bool> lacks_fatbin_ = false;
};

}  // namespace cubake
