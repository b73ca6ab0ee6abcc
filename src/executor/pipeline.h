#pragma once

#include <memory>

#include "cache/cache.h"
#include "cluster/cluster.h"
#include "run/runner.h"
#include "shortcut/kept_includes/kept_includes.h"
#include "shortcut/shortcuts.h"

namespace cubake {

/// The runners that a step passes through, for one choice of settings. Each wraps the one above it
/// in this list, so a step meets the cache first and a local process last.
struct Pipeline {
  Pipeline(const Settings& chosen, const std::string& scratch, RemoteCache* remote,
           Cluster* cluster)
      : settings(chosen),
        local(make_local_runner()),
        huge_pages(make_huge_page_runner(*local, settings)),
        watching(make_watching_runner(*huge_pages)),
        shared(make_shared_starts(*watching, settings, scratch)),
        remote_or_local(make_cluster_runner(*shared, cluster)),
        dropping(make_dropping_runner(*remote_or_local, settings)),
        kept_parse(make_kept_parse_runner(*dropping, settings)),
        cache(open_cache(settings, remote)) {}

  /// The outermost runner, which the cache calls for the steps of one compile.
  std::unique_ptr<Runner> runner_for(CachedCompile& compile) const {
    return make_kept_includes_runner(*kept_parse, compile, settings,
                                     [this](const Step& step) { shared->ask_for_keeping(step); });
  }

  const Settings settings;
  const std::unique_ptr<Runner> local;
  const std::unique_ptr<Runner> huge_pages;
  const std::unique_ptr<Runner> watching;
  const std::unique_ptr<SharedStarts> shared;
  const std::unique_ptr<Runner> remote_or_local;
  const std::unique_ptr<Runner> dropping;
  const std::unique_ptr<Runner> kept_parse;
  const std::unique_ptr<Cache> cache;
};

}  // namespace cubake
