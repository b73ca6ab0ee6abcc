#pragma once
// Turns what clients send into jobs, and answers each client when its job ends.

#include <map>
#include <memory>

#include "engine/burst.h"
#include "engine/caller_state.h"
#include "engine/failed_ninja.h"
#include "engine/speculative_jobs.h"
#include "plan/rewrite.h"

namespace cubake {

using Rewrites = std::vector<std::unique_ptr<Rewrite>>;

class Requests : public ClientHandler {
 public:
  using Observer = std::function<void(const Compile&)>;
  using Say = std::function<void(const std::string&)>;

  /// Each compile is read, shown to `observer`, and then changed by the `rewrites` in their order.
  Requests(BuildContext& build, Clients& clients, Rewrites rewrites, Observer observer, Say say);

  void on_request(ClientId client, pid_t pid, Request request) override;
  void on_outcome(ClientId client, const Outcome& outcome) override;
  void on_gone(ClientId client) override;

  /// Stops every job. Callers end with `status`, or are left to run their commands if there is
  /// none. Those that ignore its signal go on until the launch ends.
  void cancel_all(std::optional<ExitStatus> status);
  /// From now on no job is started, and callers are treated as by `cancel_all`.
  void close(std::optional<ExitStatus> status);
  /// The processes that run a command in a lent slot.
  std::vector<pid_t> borrowers() const;
  const Burst& burst() const { return burst_; }

 private:
  /// A client that waits for its job.
  struct Waiting {
    std::shared_ptr<Job> job;
    pid_t pid = 0;
    std::uint64_t ninja = 0;  ///< The run of ninja that it belongs to; 0 for none.
    bool keep_going = false;
    unsigned plain_jobs = 0;
    std::uint64_t ignored_signals = 0;  ///< Bit 0 is signal 1.
  };

  void announce(const Request& request);
  void accept(ClientId client, pid_t pid, const Request& request);
  Compile read_request(ClientId client, const ProcessState& caller, const Request& request);
  Caller make_caller(ClientId client, const ProcessState& state, const Request& request);
  void end_job(ClientId client, const Job& job, std::optional<Outcome> outcome);
  FailedNinja& stop_ninja(const Waiting& failed);

  BuildContext& build_;
  Clients& clients_;
  const Rewrites rewrites_;
  const Observer observer_;
  const Say say_;
  const ProcessState launch_state_;
  Burst burst_;
  SpeculativeJobs speculative_;
  std::map<ClientId, Waiting> waiting_;
  std::map<std::uint64_t, FailedNinja> failed_ninjas_;
  std::optional<ExitStatus> closing_status_;
  bool closed_ = false;
};

}  // namespace cubake
