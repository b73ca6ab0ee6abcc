#pragma once
// The counts that the closing lines, `--summary` and the reports share.

#include "report/record.h"

namespace cubake {

struct Tally {
  // Of the compiles that the build itself asked for.
  size_t compiles = 0;
  size_t cached = 0;
  size_t fetched = 0;  ///< Those of the cached ones that came from the remote cache.
  Seconds saved = 0;
  size_t passed_through = 0;
  size_t failed = 0;
  size_t cancelled = 0;

  size_t steps_run = 0;
  size_t steps_cached = 0;
  size_t steps_retried = 0;
  size_t steps_remote = 0;
  Seconds wasted_look_ahead = 0;
};

Tally tally_of(const BuildRecord& record);

inline bool was_requested(const CommandRecord& command) { return command.requested >= 0; }
/// Where a timeline begins to draw the step.
inline Seconds lane_start(const StepRecord& step) {
  return std::max(step.started, std::min(step.resumed, step.ended));
}
inline Seconds lane_end(const StepRecord& step) {
  return step.paused > 0 ? std::max(lane_start(step), step.paused) : step.ended;
}
/// For how long the step held a slot.
inline Seconds busy_time(const StepRecord& step) {
  return std::max(step.ended - step.started - step.waited, 0.0);
}

/// Whether look-ahead ran the step, and the build had no use for it.
inline bool was_wasted(const BuildRecord& record, const StepRecord& step) {
  const CommandRecord& command = record.commands.at(step.command);
  return !was_requested(command) || step.started < command.restarted;
}

/// "cicc attention.cu sm_80".
std::string label_of(const BuildRecord& record, const StepRecord& step);
/// "12 compiles (9 from the cache) in 41s on 2 cores; 79s of CPU, peak memory 2.1 GB".
std::string headline_of(const BuildRecord& record);
/// Each once, and without those that only serve to explain a failure.
Words plain_notes(const BuildRecord& record);

/// The text of `--summary`.
std::string summary_json(const BuildRecord& record);

}  // namespace cubake
