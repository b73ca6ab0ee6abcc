#pragma once
// The interface between the executor and the ways to get a step's outputs. Runners wrap each other:
// cache, then shortcuts, then watching, then a local process. Each call has a thread of its own
// and holds one of the scheduler's slots, so a runner may block.

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "plan/step.h"
#include "run/accesses.h"

namespace cubake {

enum class Origin : std::uint8_t { kRan, kCached };

class StepContext;
struct StepResult;

/// Work for later builds. It gets a slot of its own, beside the compile's later steps, and its
/// result is only recorded.
using FollowUp = std::function<StepResult(StepContext&)>;

struct StepResult {
  Outcome outcome;  ///< Usage covers every process that was run for the step.
  Origin origin = Origin::kRan;
  Words shortcuts;   ///< The names of those that were taken.
  std::string note;  ///< For the report: why it missed the cache, or why a shortcut was undone.
  /// What it looked at outside the work folder; nothing if that is not known.
  std::optional<Accesses> accesses;
  std::string node;    ///< The machine that ran it, if not this one.
  Seconds travel = 0;  ///< What dispatch and transfer added to its time there.
  /// It failed under a shortcut, with an error that the shortcut cannot have caused.
  bool failure_is_certain = false;
  Seconds saved = 0;         ///< For a hit, the CPU time that its result once took.
  bool was_fetched = false;  ///< The hit came from the remote cache.
  bool was_copied = false;   ///< Copied from a twin, so its usage is not that of a real run.
  FollowUp follow_up;
};

/// What a step gives when it has been stopped.
inline StepResult stopped_result() { return {.outcome = {.status = {.signal = SIGKILL}}}; }

/// What the executor offers to a running step.
class StepContext {
 public:
  virtual ~StepContext() = default;

  /// Names the process group that works for the step now, or 0 for none. The executor counts its
  /// memory, and kills it to cancel or requeue the step.
  virtual void set_process_group(pid_t group) = 0;
  /// The step was cancelled or requeued: return soon, with any result.
  virtual bool stopped() const = 0;
  /// Lets other steps have the slot until `ready`, which is polled, or until the step is stopped.
  virtual void wait_without_slot(const std::function<bool()>& ready) = 0;
  /// The same, but it also returns once a slot has had nothing to do for `patience`.
  virtual void wait_unless_idle(const std::function<bool()>& ready, Seconds /*patience*/) {
    wait_without_slot(ready);
  }
  /// Says that the step's tool has run, and that only a check of its result is still to come.
  virtual void note_work_done() {}
  /// Gives the step's work to a cluster, and says whether it was done there.
  using RemoteRun = std::function<bool(Bytes memory)>;
  /// Calls `run`, without the slot, if the scheduler finds that this pays. Unless the work was done
  /// there or the step was stopped, it has the slot again afterwards.
  virtual void try_remotely(const RemoteRun& /*run*/) {}

  // The calls below do nothing without `--debug`.

  /// Ask this before doing work that only serves the calls below.
  virtual bool is_debugging() const { return false; }
  /// Records what `topic`, such as the cache or a shortcut, decided about this step, and why.
  virtual void explain(std::string_view /*topic*/, std::string_view /*decision*/) {}
  /// Records the labelled parts of the step's cache key.
  virtual void explain_key(std::string_view /*parts*/) {}
  /// Records a run under `topic` that is thrown away, after which the step runs again plainly.
  virtual void keep_failure(std::string_view /*topic*/, const Outcome& /*outcome*/) {}
};

class Runner {
 public:
  virtual ~Runner() = default;

  /// A tool's failure is a result. Error is thrown only if the step could not be tried.
  virtual StepResult run(const Step& step, StepContext& context) = 0;
};

/// Runs the step's command as a process on this machine.
std::unique_ptr<Runner> make_local_runner();

/// Fills StepResult::accesses for the kinds of step that read sources and headers.
std::unique_ptr<Runner> make_watching_runner(Runner& inner);

}  // namespace cubake
