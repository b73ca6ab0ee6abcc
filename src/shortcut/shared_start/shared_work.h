#pragma once
// Work that one step does and others wait for.

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "run/runner.h"
#include "support/files.h"

namespace cubake {

class SharedWork {
 public:
  explicit SharedWork(const std::string& scratch) : folder_(scratch, "shared-") {}
  virtual ~SharedWork() = default;

  /// Called once, by the step that asked for it. If `work` throws Error, the piece is of no use.
  /// Gives the reason then.
  std::optional<std::string> make(const std::function<void()>& work, StepContext& context);
  /// Waits, without a slot, until it is made. False if it is of no use, or the step was stopped.
  bool await(StepContext& context) const;
  /// No further step will use it, and none will make another for the same files.
  void fail() { state_ = State::kFailed; }
  /// No further step will use it, but another may be made.
  void expire() { state_ = State::kExpired; }

  bool is_being_made() const { return state_ == State::kMaking; }
  bool is_ready() const { return state_ == State::kReady; }
  bool has_failed() const { return state_ == State::kFailed; }
  bool is_expired() const { return state_ == State::kExpired; }
  /// The process group that holds its memory, or 0.
  pid_t resident() const { return resident_; }
  const TemporaryFolder& folder() const { return folder_; }

 protected:
  void set_resident(pid_t group) { resident_ = group; }

 private:
  enum class State : std::uint8_t { kMaking, kReady, kFailed, kExpired };

  TemporaryFolder folder_;
  std::atomic<State> state_ = State::kMaking;
  std::atomic<pid_t> resident_ = 0;
};

/// Keeps shared work alive between the steps that use them. Thread-safe.
class SharedWorkPool {
 public:
  void keep(std::shared_ptr<SharedWork> piece);
  /// It ends when the last step that uses it does.
  void drop(const SharedWork& piece);
  bool has_unfinished_piece() const;
  std::vector<pid_t> resident_groups() const;
  /// Ends one paused process that no step is using. False if there is none.
  bool release_memory();

 private:
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<SharedWork>> pieces_;
};

}  // namespace cubake
