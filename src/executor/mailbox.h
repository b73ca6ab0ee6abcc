#pragma once
// The executor's state belongs to one thread. Other threads do blocking work and post back.

#include <functional>
#include <mutex>
#include <vector>

#include "support/fd.h"

namespace cubake {

using Action = std::function<void()>;

/// Actions that wait for the executor's thread.
class Mailbox {
 public:
  Mailbox();

  /// Thread-safe.
  void post(Action action);
  /// Readable while something waits.
  int fd() const { return signal_.get(); }
  void deliver();
  /// Drops what waits.
  void clear();

 private:
  Fd signal_;
  std::mutex mutex_;
  std::vector<Action> actions_;
};

}  // namespace cubake
