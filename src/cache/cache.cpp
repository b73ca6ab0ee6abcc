#include "cache/cache.h"

#include "cache/compile_cache.h"
#include "cache/layout.h"
#include "cache/link_cache.h"
#include "cache/no_cache.h"
#include "cache/remote/remote_cache.h"
#include "cache/store/folder_store.h"
#include "support/error.h"
#include "system/private_files.h"

namespace cubake {
namespace {

class LocalCache : public Cache {
 public:
  LocalCache(Settings settings, const CacheLayout& layout, RemoteCache* remote)
      : settings_(std::move(settings)),
        store_(layout.folder, settings_.cache_size),
        digests_(layout.digests),
        results_(store_),
        parts_{settings_, digests_, results_, layout.claims, remote} {}
  ~LocalCache() override {
    if (parts_.remote != nullptr) parts_.remote->lookups().stop();
    store_.trim_if_full();
  }

  void look_ahead(const Compile& compile) override {
    if (parts_.remote == nullptr) return;
    parts_.remote->lookups().add([this, compile] { pull_compile(parts_, compile); });
  }
  std::unique_ptr<CachedCompile> begin(const Compile& compile,
                                       const std::string& work_folder) override {
    return make_cached_compile(parts_, compile, work_folder);
  }
  StepResult run_link(const Link& link, Runner& watching, StepContext& context) override {
    return run_cached_link(parts_, link, watching, context);
  }
  std::string write_problem() const override { return store_.write_problem(); }

 private:
  Settings settings_;
  FolderStore store_;
  FileDigests digests_;
  Results results_;
  CacheParts parts_;
};

}  // namespace

std::unique_ptr<Cache> open_cache(const Settings& settings, RemoteCache* remote) {
  if (!settings.cache) return make_no_cache("the cache is off");
  if (settings.verify) return make_no_cache("--verify compiles everything");
  const CacheLayout layout(settings);
  try {
    make_private_folders(layout.folder);
  } catch (const Error& error) {
    return make_no_cache(error.what(), true);
  }
  return std::make_unique<LocalCache>(settings, layout, remote);
}

}  // namespace cubake
