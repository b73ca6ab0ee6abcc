#include "executor/build_context.h"

#include "cache/remote/remote_cache.h"

namespace cubake {
namespace {

// Shortcuts need to know how many steps really run at once.
Settings with_jobs(Settings settings, unsigned slots) {
  settings.jobs = slots;
  return settings;
}

}  // namespace

BuildContext::BuildContext(Executor& its_executor, Journal& its_journal, const Settings& settings,
                           const Environment& env, unsigned its_umask)
    : executor(its_executor),
      journal(its_journal),
      umask(its_umask),
      debug(DebugFolder::for_build(settings.debug_dir)),
      remote_cache_(open_remote_cache(settings, env)),
      pipeline_(with_jobs(settings, executor.setup().capacity.slots), executor.setup().scratch,
                remote_cache_.get(), executor.cluster()) {
  executor.attach(journal, *pipeline_.shared);
}

BuildContext::~BuildContext() { executor.detach(journal, *pipeline_.shared); }

Pipeline& BuildContext::plain_pipeline() {
  if (!plain_pipeline_) {
    Settings settings = pipeline_.settings;
    settings.shortcuts = false;
    plain_pipeline_.emplace(settings, executor.setup().scratch, remote_cache_.get(), nullptr);
  }
  return *plain_pipeline_;
}

}  // namespace cubake
