#pragma once
// A job takes one command through the executor. The command is looked up in the cache, planned, run
// as steps and handed over; or else it is passed through. A job is speculative while look-ahead has
// announced its command and the build has not yet asked for it.

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "executor/build_context.h"
#include "executor/compilation.h"

namespace cubake {

/// The process that asked for a command, and waits for it.
struct Caller {
  pid_t pid = 0;
  std::uint32_t umask = 0;
  std::uint64_t group = 0;  ///< The run of ninja that it belongs to; 0 for none.
  std::uint64_t descriptor_limit = 0;
  bool is_inside_edge = false;    ///< It runs below a process that has borrowed a slot.
  bool has_larger_stack = false;  ///< Its limit is above that of the executor's steps.
  /// Tells it to run the command itself, in this task's slot. The job then waits for `end_loan`.
  std::function<void(TaskId)> on_lent;
};

class SplitJob;

class Job : public std::enable_shared_from_this<Job> {
 public:
  /// Called when the job is over. There is an outcome if a caller still waits for one.
  using OnEnd = std::function<void(Job&, std::optional<Outcome>)>;

  /// A `compile` with no compiler is one of ninja's other commands, which is called an edge.
  Job(BuildContext& build, Compile compile, OnEnd on_end = nullptr);

  /// The build asks for the command: before `start`, or later if the job is speculative.
  /// `on_end` takes the place of the constructor's.
  void request(Caller caller, OnEnd on_end);
  void start();
  /// Stops its work; `on_end` is not called.
  void cancel();
  /// The caller has run the command itself, with this outcome.
  void end_loan(const Outcome& outcome);

  const CommandRecord& record() const { return build_.journal.record.commands[record_]; }
  bool is_lent() const { return lent_; }

 private:
  bool is_edge() const { return compile_.compiler == nullptr; }
  /// Runs a blocking phase on a worker, and then `next`; an Error passes the command through.
  void in_background(Action phase, Action next);
  void plan(Pipeline& pipeline);
  void plan_again(Pipeline& pipeline, std::string_view reason);
  void compile_kernels_now(const std::string& reason);
  void compile_in_parts(const std::vector<Command>& sources);
  void run_steps();
  void end_step(size_t index, TaskEnd how, StepResult result);
  void follow_up(FollowUp work);
  void end_task();
  void end_steps();
  void hand_over();
  /// Lets the caller try for itself, if its own limits may get it further than the executor's.
  bool retry_in_caller(const Outcome& outcome);
  void pass_through(const std::string& reason);
  void run_whole();
  void lend_slot();
  void submit(std::vector<Task> tasks);
  void cancel_tasks(size_t first = 0);
  void end(CommandEnd how, const Outcome& outcome);
  StepName name_for(std::string_view tool, const std::string& target = "") const;
  CommandRecord& entry() { return build_.journal.record.commands[record_]; }

  BuildContext& build_;
  Compile compile_;
  OnEnd on_end_;
  const std::uint32_t record_;
  DebugFolder debug_;
  DebugFolder debug_of_run_;  ///< `debug_`, or a folder in it once the command is planned again.
  std::optional<Caller> caller_;
  std::atomic<bool> requested_ = false;
  std::atomic<bool> began_early_ = false;            ///< Some of its work began before the request.
  std::atomic<std::uint64_t> descriptor_limit_ = 0;  ///< The caller's, once there is one.
  std::atomic<bool> over_ = false;
  std::shared_ptr<Compilation> compilation_;
  std::shared_ptr<SplitJob> parts_;
  Outcome of_parts_;
  std::vector<TaskId> tasks_;
  size_t tasks_left_ = 0;
  bool step_failed_ = false;
  std::string obstacle_;            ///< Why a step could not be tried.
  bool waits_for_request_ = false;  ///< Its result is ready.
  bool lent_ = false;
};

}  // namespace cubake
