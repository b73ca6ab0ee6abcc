#pragma once

#include <memory>
#include <optional>

#include "shortcut/fork/paused_process.h"
#include "shortcut/shared_includes/job.h"
#include "shortcut/shared_includes/start_output.h"
#include "support/files.h"

namespace cubake {

/// gcc's preprocessor, paused after the first includes of a source. Its copies write the very bytes
/// that a plain run writes. Everything here throws Error, with the reason, where they might not.
class PausedPreprocessor {
 public:
  /// Reads the first `includes` of `job`. The macros named in `late` stay undefined until the
  /// pause.
  PausedPreprocessor(const Step& step, const PreprocessJob& job, size_t includes, Words late,
                     const TemporaryFolder& folder, StepContext& context);

  /// The late macros whose names occur in the includes. If there are any, it cannot be used.
  Words late_macros_met() const;
  /// Seen from `cwd`, no file that it read has changed, and none that it looked for has appeared.
  bool is_current(const std::string& cwd) const;
  const PausedProcess& process() const { return *process_; }

  /// `text` is the source that `job` was read from.
  StepResult resume(const Step& step, const PreprocessJob& job, std::string_view text,
                    StepContext& context);

 private:
  std::string folder_;
  std::string cwd_;  ///< Its copies stay in it.
  Words late_;
  std::unique_ptr<PausedProcess> process_;
  std::optional<StartOutput> output_;
  Accesses accesses_;
};

/// Checks on a small source that the step's compiler, with its flags, gives the same either way.
Usage test_preprocessor(const Step& step, const PreprocessJob& job, const std::string& scratch,
                        Runner& plain, StepContext& context);

}  // namespace cubake
