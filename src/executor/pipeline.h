#pragma once

#include <memory>

#include "cache/cache.h"
#include "cluster/cluster.h"
#include "run/runner.h"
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
        cache(open_cache(settings, remote)) {}

  const Settings settings;
  const std::unique_ptr<Runner> local;
  const std::unique_ptr<Runner> huge_pages;
  const std::unique_ptr<Runner> watching;
  const std::unique_ptr<SharedStarts> shared;
  const std::unique_ptr<Runner> remote_or_local;
  const std::unique_ptr<Runner> dropping;
  const std::unique_ptr<Cache> cache;
};

}  // namespace cubake
