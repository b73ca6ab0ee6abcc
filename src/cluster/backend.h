#pragma once
// The interface between cubake and one kind of cluster. A back end only carries actions there and
// their outputs back. Cluster decides what is sent, what is tried again and what the user is told.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "cluster/action.h"
#include "schedule/scheduler.h"

namespace cubake {

enum class RemoteStatus : std::uint8_t {
  kRan,          ///< The tool ran to its end, and succeeded or failed.
  kLost,         ///< Its worker or node went away.
  kOutOfMemory,  ///< It was killed.
  kRefused,      ///< Another try would not help, as when the queue is full.
};

struct RemoteResult {
  RemoteStatus status = RemoteStatus::kRefused;
  std::string problem;  ///< What went wrong; empty if it ran.
  std::string node;
  Outcome outcome;
  Seconds tool_time = 0;
};

struct BackendState {
  bool connected = false;
  ClusterCapacity room;
  std::string problem;  ///< Why the cluster cannot be used any more.
};

/// Thread-safe. The destructor cancels whatever still runs.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual BackendState state() const = 0;
  /// Tries once, and puts the outputs that the tool wrote into `folder`. Once `stopped`, which is
  /// polled, it cancels the action and returns at once.
  virtual RemoteResult run(const RemoteAction& action, Bytes memory, const std::string& folder,
                           const std::function<bool()>& stopped) = 0;
};

/// Connects in the background. The connection ends with the calling thread.
std::unique_ptr<Backend> open_ray(const Environment& env);

}  // namespace cubake
