#pragma once
// Compiles kernels through an executor of its own: inside the free memory, with the cache, the
// remote cache and the cluster. It blocks the signals that end a build, and reports them.

#include <map>
#include <set>

#include "executor/build_context.h"
#include "lazy/command/toolkit_fetcher.h"
#include "lazy/kernel/kernel_cache.h"
#include "support/files.h"

namespace cubake::lazy {

class KernelBuild {
 public:
  KernelBuild(const Settings& settings, Environment env, KernelCache& cache);
  /// Kills the steps that still run.
  ~KernelBuild();

  struct Done {
    UnitCode code;
    std::string failure;  ///< A sentence with the cause and the fix, if there is no code.
  };
  /// Does nothing for a unit that it already has. The recipe and the chunks have to outlive it.
  void add(const Unit& unit, const Chunks& chunks, Urgency urgency);
  /// Null until the unit is done.
  const Done* result_of(const Unit& unit) const;
  /// Whether this process is compiling the unit, and not waiting for another that does.
  bool is_compiling(const Unit& unit);

  /// Works until something has happened, or for a moment. False after a signal.
  bool advance();
  bool is_idle() const { return executor_.is_idle(); }
  /// Waits for uploads and saves the history of steps. It has to be idle.
  void close();

  Journal& journal() { return journal_; }
  Progress progress() const { return executor_.progress(journal_); }
  unsigned slots() const { return executor_.setup().capacity.slots; }
  int signal() const { return signal_; }

 private:
  StepResult run(const Unit& unit, const Chunks& chunks, UnitCode& code, StepContext& context);
  std::optional<UnitCode> find_or_wait(const Unit& unit, Claim* claim, StepContext& context);
  void end(const Unit& unit, std::uint32_t command, UnitCode code, const StepResult& result);

  const Settings settings_;
  const Environment env_;
  KernelCache& cache_;
  const Fd signals_;
  const Machine machine_;
  const TemporaryFolder scratch_;
  ToolkitFetcher fetcher_{settings_, env_};
  StepGroups groups_;
  Journal journal_;
  Executor executor_;
  BuildContext context_;
  std::map<Unit, std::optional<Done>> units_;
  std::mutex mutex_;  ///< For the one below.
  std::set<Unit> compiling_;
  int signal_ = 0;
};

}  // namespace cubake::lazy
