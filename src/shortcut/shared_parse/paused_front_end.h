#pragma once

#include <memory>

#include "shortcut/fork/paused_process.h"
#include "shortcut/shared_start/method.h"

namespace cubake {

/// cudafe++, paused after the start of its input. Its copies write what a plain run writes.
class PausedFrontEnd : public ParsedStart {
 public:
  /// The name that the start has to give to the source.
  static std::string source_name();
  /// The step's arguments, without those that may differ between the copies.
  static Words fixed_flags(const Step& step);

  /// Throws Error if the tool does not reach the end of `start`.
  PausedFrontEnd(const Step& step, const std::string& start, const TemporaryFolder& folder,
                 StepContext& context);

  const Usage& usage() const { return process_->start().usage; }
  /// `whole` begins with the start, and `source` is the name that the step's own input has for it.
  /// Throws Error if the result may differ from a plain run's.
  Outcome resume(const Step& step, std::string_view source, std::string_view whole,
                 StepContext& context);

 private:
  std::unique_ptr<PausedProcess> process_;
};

}  // namespace cubake
