#pragma once
// One command's way through the engine: looked up, planned, run as steps and handed over; or else
// passed through. It may begin as the scout's guess, before the build has asked for it.

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "engine/clients.h"
#include "engine/compilation.h"
#include "engine/dispatcher.h"

namespace cubake {

class Job;

/// What jobs work with.
struct Workshop {
  const EngineSetup& setup;
  Journal& journal;
  Clients& clients;
  Workers& workers;
  Dispatcher& dispatcher;
  Route& route;
  std::function<Route&()> plain_route;  ///< With no shortcuts.
  /// The job is over. It has an outcome if its caller still waits for one.
  std::function<void(Job&, std::optional<Outcome>)> on_end;
};

/// A lent slot's number in the protocol, where 0 is none.
inline std::uint64_t slot_of(TaskId task) { return static_cast<std::uint64_t>(task) + 1; }
inline TaskId task_of(std::uint64_t slot) { return static_cast<TaskId>(slot - 1); }

struct Caller {
  ClientId client{};
  pid_t pid = 0;
  std::uint32_t umask = 0;
  std::uint64_t group = 0;
  bool keep_going = false;
  bool is_inside_edge = false;
  unsigned plain_jobs = 0;
  std::uint64_t descriptor_limit = 0;
  std::uint64_t ignored_signals = 0;  ///< Bit 0 is signal 1.
  bool has_larger_stack = false;      ///< Than the engine's steps.
};

class Job : public std::enable_shared_from_this<Job> {
 public:
  /// `is_edge`: one of ninja's other commands, and not a compiler's.
  Job(Workshop& shop, Compile compile, bool is_edge);

  /// The build asks for it. Before `start`, or later if it was a guess.
  void request(const Caller& caller);
  void start();
  /// Stops its work; `on_end` is not called.
  void cancel();
  /// The caller ran the command itself, and this came of it.
  void end_loan(const Outcome& outcome);

  const std::optional<Caller>& caller() const { return caller_; }
  const CommandRecord& record() const { return shop_.journal.record.commands[record_]; }
  bool is_lent() const { return lent_; }

 private:
  /// Runs a blocking phase on a worker, and then `next`; an Error passes the command through.
  void in_background(Action phase, Action next);
  void plan(Route& route);
  void run_steps();
  void end_step(size_t index, TaskEnd how, StepResult result);
  void end_steps();
  void hand_over();
  /// Lets the caller try for itself, if its own limits may get it further than the engine's.
  bool retry_in_caller(const Outcome& outcome);
  void pass_through(const std::string& reason);
  void run_whole();
  void lend_slot();
  void end(CommandEnd how, const Outcome& outcome);
  StepName name_for(std::string_view tool, const std::string& target = "") const;
  CommandRecord& entry() { return shop_.journal.record.commands[record_]; }

  Workshop& shop_;
  Compile compile_;
  const bool is_edge_;
  const std::uint32_t record_;
  std::optional<Caller> caller_;
  std::atomic<bool> requested_ = false;
  std::atomic<bool> guessed_ = false;                ///< Some of its work began before the request.
  std::atomic<std::uint64_t> descriptor_limit_ = 0;  ///< The caller's, once there is one.
  std::atomic<bool> over_ = false;
  std::shared_ptr<Compilation> compilation_;
  Route* route_ = nullptr;
  std::vector<TaskId> tasks_;
  size_t tasks_left_ = 0;
  bool step_failed_ = false;
  std::string obstacle_;            ///< Why a step could not be tried.
  bool waits_for_request_ = false;  ///< Its result is ready.
  bool lent_ = false;
};

}  // namespace cubake
