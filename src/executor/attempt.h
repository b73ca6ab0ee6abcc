#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "executor/step_groups.h"
#include "run/runner.h"

namespace cubake {

/// One try at a step, on a thread of its own. The public functions are for the executor's thread.
class Attempt : private StepContext {
 public:
  /// Called on the attempt's thread.
  struct Hooks {
    std::function<StepResult(StepContext&)> run;
    std::function<void()> on_suspend;
    std::function<void(Seconds patience)> on_park;  ///< `grant_slot` may answer.
    std::function<void()> on_resume;  ///< Asks for the slot back; `grant_slot` answers.
    std::function<void()>
        on_offer;  ///< Offers the step to the cluster; `grant_slot` or `send_to_cluster` answers.
    std::function<void()> on_work_done;
    std::function<void()> on_end;
  };

  Attempt(Hooks hooks, StepGroups& groups);
  ~Attempt() override;

  /// Asks its processes to end, so that they remove their temporary files. It still ends by
  /// `on_end`.
  void stop();
  /// Kills its processes if they have ignored `stop` for too long.
  void enforce_stop();
  void grant_slot();
  void send_to_cluster(Bytes memory);
  Bytes memory() const;

  /// These two are valid after `on_end`.
  StepResult take_result() { return std::move(result_); }
  /// The errno value of what kept it from running, -1 for another cause, and 0 if it ran.
  int error() const { return error_; }

 private:
  void work();
  void fail(const std::string& what, int code);
  void set_process_group(pid_t group) override;
  bool stopped() const override { return stopped_; }
  void wait_without_slot(const std::function<bool()>& ready) override;
  void wait_unless_idle(const std::function<bool()>& ready, Seconds patience) override;
  void note_work_done() override { hooks_.on_work_done(); }
  void try_remotely(const RemoteRun& run) override;
  /// Calls a hook that asks for a place to run, and waits for the answer. Returns the memory to
  /// request if that place is on the cluster.
  std::optional<Bytes> ask(const std::function<void()>& hook);

  const Hooks hooks_;
  StepGroups& groups_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<pid_t> group_ = 0;
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> has_slot_ = true;
  Seconds kill_at_ = 0;
  std::optional<Bytes> remote_memory_;
  StepResult result_;
  int error_ = 0;
  std::thread thread_;
};

}  // namespace cubake
