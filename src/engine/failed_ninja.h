#pragma once
// cubake starts ninja with far more edges at once than the user asked for. When one fails, ninja
// would wait for hundreds of commands that it would never have begun. This turns those away.

#include <optional>
#include <set>

#include "engine/clients.h"

namespace cubake {

/// A run of ninja in which a command has failed.
class FailedNinja {
 public:
  /// `plain_jobs` is the number of edges that ninja would run at once without cubake.
  FailedNinja(Clients& clients, std::string_view source, pid_t failed_caller, unsigned plain_jobs);

  /// Whether a plain ninja would have begun this caller's edge. Ask in the order of process ids.
  bool would_have_started(pid_t caller);
  void refuse(ClientId client);
  /// The same, and the failure is held back until this client has left.
  void refuse_before_failure(ClientId client);
  /// ninja prints a line for each refused edge. It gets the real error after those, where people
  /// look for it.
  void report_failure(ClientId client, Outcome outcome);
  void on_gone(ClientId client);

 private:
  void send_failure_if_due();

  Clients& clients_;
  const std::string failed_source_;
  const pid_t failed_caller_;
  unsigned room_;  ///< For the edges that a plain ninja would have run beside the failed one.
  std::set<ClientId> leaving_;
  std::optional<std::pair<ClientId, Outcome>> failure_;
};

}  // namespace cubake
