#pragma once
// What the executor sees of the cache. No call throws: a cache that fails only makes the build
// slower.

#include <memory>
#include <optional>
#include <string>

#include "config/settings.h"
#include "plan/plan.h"
#include "run/runner.h"

namespace cubake {

/// A piece of a step's work that a shortcut keeps, and what it depends on.
struct CachedPart {
  std::string bytes;
  Accesses accesses;
};

/// How one planned compile uses the cache, from its first look-up to its last step.
/// `run_step` is called from many threads at once; the other calls are made alone, in this order.
class CachedCompile {
 public:
  virtual ~CachedCompile() = default;

  /// On a hit, puts the staged object and depfile into the work folder and returns what the command
  /// printed, with the files that the result depends on. Otherwise `miss_reason` says why not.
  virtual std::optional<StepResult> restore() = 0;
  virtual std::string miss_reason() const = 0;
  /// The command's key for people to read, after `restore`. Empty if the command has none.
  virtual std::string describe_key() const { return ""; }
  /// One line for each file and variable in `accesses`, with a digest of its present content. The
  /// cache checks these beside the key.
  virtual std::string describe_inputs(const Accesses& /*accesses*/) const { return ""; }
  /// Gives the folders that differ from build to build their stable names.
  virtual Plan stabilise(Plan plan) = 0;
  /// Gets the step's outputs from the cache, or else from `inner`. Its messages carry real paths.
  virtual StepResult run_step(const Step& step, Runner& inner, StepContext& context) = 0;
  /// Call these while a step runs. The part has the key of the step `key`, and stays on this
  /// machine.
  virtual std::optional<CachedPart> find_part(const Step& /*key*/) { return std::nullopt; }
  virtual void keep_part(const Step& /*key*/, const CachedPart& /*part*/) {}
  /// The text of a depfile that was made from stabilised steps' outputs, with real paths again.
  virtual std::string with_real_paths(std::string depfile) const = 0;
  /// Remembers the staged files of a compile that succeeded. `total` is all of its steps together.
  /// Returns its decision for `--debug`, or nothing if there was none to make.
  virtual std::string store(const StepResult& total) = 0;
};

/// A command that only links.
struct Link {
  Compile compile;
  Step step;  ///< Runs it as it is.
  unsigned umask = 0;
};

class Cache {
 public:
  /// Finishes what runs in the background, and trims.
  virtual ~Cache() = default;
  /// Says that `begin` will follow, so that the remote cache can be asked meanwhile. Never waits.
  virtual void look_ahead(const Compile& compile) = 0;
  /// Thread-safe.
  virtual std::unique_ptr<CachedCompile> begin(const Compile& compile,
                                               const std::string& work_folder) = 0;
  /// Puts the link's output in place, from the cache or else through `watching`. Thread-safe.
  virtual StepResult run_link(const Link& link, Runner& watching, StepContext& context) = 0;
  /// Why results could not be written; empty if all were.
  virtual std::string write_problem() const = 0;
};

class RemoteCache;

/// With the cache turned off, nothing is found or kept, and steps stay as they are. `remote` may be
/// null, and must outlive it.
std::unique_ptr<Cache> open_cache(const Settings& settings, RemoteCache* remote);

}  // namespace cubake
