#pragma once
// What the jobs of one build share: its settings, its record and its way to the cache. Several
// builds can use one executor, each with a context of its own.

#include <optional>

#include "executor/debug_folder.h"
#include "executor/executor.h"
#include "executor/pipeline.h"

namespace cubake {

class BuildContext {
 public:
  /// `env` says how to reach the remote cache. `umask` is that of the build's command.
  BuildContext(Executor& its_executor, Journal& its_journal, const Settings& settings,
               const Environment& env, unsigned its_umask);
  /// Every job of the build has to be over, on the workers too.
  ~BuildContext();

  Pipeline& pipeline() { return pipeline_; }
  /// The same without shortcuts and the cluster, for a compile that has failed with them.
  Pipeline& plain_pipeline();
  /// Null if there is none.
  RemoteCache* remote_cache() const { return remote_cache_.get(); }

  Executor& executor;
  Journal& journal;
  const unsigned umask;
  const DebugFolder debug;

 private:
  const std::unique_ptr<RemoteCache> remote_cache_;
  Pipeline pipeline_;
  std::optional<Pipeline> plain_pipeline_;
};

}  // namespace cubake
