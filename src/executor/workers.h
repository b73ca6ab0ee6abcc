#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "executor/mailbox.h"

namespace cubake {

/// A few threads for short blocking work, started as they are needed.
class Workers {
 public:
  Workers(Mailbox& mailbox, unsigned limit) : mailbox_(mailbox), limit_(limit) {}
  ~Workers() { finish(); }

  /// Does the work that is queued, and ends the threads.
  void finish();
  /// Runs `work`, which must not throw, on a worker, and then `then` on the executor's thread.
  void run(bool urgent, Action work, Action then);
  /// Whether any work is under way, or waits for a thread.
  bool is_busy();

 private:
  void serve();

  Mailbox& mailbox_;
  const unsigned limit_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Action> urgent_;
  std::deque<Action> normal_;
  std::vector<std::thread> threads_;
  size_t idle_ = 0;
  bool closing_ = false;
};

}  // namespace cubake
