#pragma once
// What belongs to one build: its launcher, its clients, its terminal and its settings.

#include "engine/advisor.h"
#include "engine/launch_channel.h"
#include "engine/requests.h"
#include "engine/setup.h"
#include "report/compile_commands.h"
#include "report/steady_estimate.h"

namespace cubake {

class Build {
 public:
  Build(const EngineSetup& setup, Executor& executor, Journal& journal, Fd listener,
        LaunchChannel channel);

  /// Appends what to wait for; `serve` takes the same entries back, once polled.
  void add_to_poll(std::vector<pollfd>& entries);
  void serve(const pollfd* entries);
  /// When `check` is due, on the monotonic clock.
  Seconds next_check() const;
  /// Updates the terminal, if that is due.
  void check();
  /// False while a burst of commands is still arriving, and after Ctrl-Z.
  bool wants_steps_started() const;

  /// The user's command has ended, and so have all of the build's tasks.
  bool is_over() const;
  /// Waits for the uploads to the remote cache, unless the user interrupts.
  void finish_uploads();
  /// Adds the last notes to the record.
  void close();
  /// The launcher was killed, so nobody is left to read a summary.
  bool was_abandoned() const { return abandoned_; }

 private:
  void observe(const Compile& compile);
  void on_launch_event();
  void end_abandoned_build();
  void exit_soon() const;

  const EngineSetup& setup_;
  Journal& journal_;
  const std::unique_ptr<Display> display_;
  LaunchChannel channel_;
  Clients clients_;
  BuildContext context_;
  Advisor advisor_;
  CompileCommands compile_commands_;
  Requests requests_;
  pid_t command_ = 0;
  std::optional<ExitStatus> interruption_;
  std::optional<Seconds> leave_at_;
  SteadyEstimate estimate_;
  Seconds next_display_;
  bool abandoned_ = false;
  bool suspended_ = false;
};

}  // namespace cubake
