#pragma once
// Turns what clients send into jobs, matches the build's requests with the scout's guesses, and
// answers.

#include <map>
#include <memory>

#include "arch/narrower.h"
#include "engine/caller_state.h"
#include "engine/job.h"
#include "support/digest.h"

namespace cubake {

class Requests : public ClientHandler {
 public:
  /// Sets `shop.on_end`.
  explicit Requests(Workshop& shop);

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

  /// Until when to start nothing, because a burst of commands is arriving and the longest should
  /// go first.
  Seconds gathering_until() const { return gather_until_; }
  /// Also while the scout's burst is being planned, so that its first files know their peers.
  bool is_gathering() const;
  const TargetCensus& targets() const { return narrower_.census(); }

 private:
  /// A run of ninja in which a command has failed.
  struct FailedGroup {
    std::string subject;
    pid_t failed_caller = 0;
    unsigned room = 0;  ///< For more of the edges that a plain ninja would have had running.
    std::set<ClientId> leaving;
    std::optional<std::pair<ClientId, Outcome>> failure;  ///< Held until the others have left.
  };

  void announce(const Request& request);
  void accept(ClientId client, pid_t pid, Request request);
  void drop_guesses();
  void end_job(Job& job, std::optional<Outcome> outcome);
  void stop_group(const Job& failed, std::optional<Outcome> outcome);
  static bool would_have_started(FailedGroup& group, pid_t caller);
  void refuse(ClientId client, const FailedGroup& group);
  void note_arrival();

  Workshop& shop_;
  const ProcessState launch_state_;
  Narrower narrower_;
  std::map<ClientId, std::shared_ptr<Job>> asked_;
  std::map<Digest, std::shared_ptr<Job>> guessed_;
  std::set<Digest> announced_;
  std::map<Digest, Seconds> last_asked_;
  std::map<std::uint64_t, FailedGroup> failed_groups_;
  std::optional<ExitStatus> closing_status_;
  bool closed_ = false;
  bool has_scout_ = false;
  bool takes_guesses_ = true;
  Seconds burst_start_ = 0;
  Seconds gather_until_ = 0;
};

}  // namespace cubake
