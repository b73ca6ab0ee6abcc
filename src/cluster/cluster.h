#pragma once
// Runs heavy steps on other machines. Whatever goes wrong there costs time and nothing else.

#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "cluster/backend.h"
#include "run/runner.h"

namespace cubake {

/// Thread-safe.
class Cluster {
 public:
  explicit Cluster(std::unique_ptr<Backend> backend) : backend_(std::move(backend)) {}

  /// Offers the step to the scheduler for the cluster, and leaves to `here` what is not done there.
  StepResult run(const Step& step, Runner& here, StepContext& context);

  struct Status {
    ClusterCapacity room;
    bool connected = false;
    std::string warning;  ///< The first trouble. It never changes again.
  };
  Status status();

 private:
  std::optional<StepResult> run_remotely(const RemoteAction& action, Bytes memory,
                                         StepContext& context, std::string& note);
  void note_success(Seconds overhead);
  void note_failure(const std::string& warning);

  const std::unique_ptr<Backend> backend_;
  std::mutex mutex_;
  std::string warning_;
  std::deque<Seconds> overheads_;
  unsigned failures_in_a_row_ = 0;
  Seconds paused_until_ = 0;
};

/// Null for the empty name.
std::unique_ptr<Cluster> open_cluster(std::string_view kind, const Environment& env);

/// `cluster` may be null.
std::unique_ptr<Runner> make_cluster_runner(Runner& inner, Cluster* cluster);

}  // namespace cubake
