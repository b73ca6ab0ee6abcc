#include "cache/cache_command.h"

#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "background/processes.h"
#include "cache/cache_folder.h"
#include "cache/clearing.h"
#include "cache/layout.h"
#include "cache/store/folder_store.h"
#include "cache/usage.h"
#include "shortcut/shared_start/kept_headers.h"

namespace cubake {
namespace {

void print_tally(std::string_view label, const Holdings& tally) {
  fmt::print("{:<10} {} ({})\n", label, tally.entries, format_size(tally.size));
}

void print_usage(const CacheUsage& usage) {
  fmt::print("hits       {} ({} remote), which saved {} of CPU\n", usage.hits, usage.remote_hits,
             format_duration(static_cast<Seconds>(usage.saved_ms) / 1e3));
  fmt::print("misses     {}, and {} passed through\n", usage.misses, usage.passed_through);
  fmt::print("remote     {} downloaded, {} uploaded\n", format_size(usage.traffic.downloaded),
             format_size(usage.traffic.uploaded));
}

}  // namespace

int stats_json_command(const Settings& settings) {
  const CacheUsage usage = read_usage(settings);
  const Holdings entries = FolderStore(CacheLayout(settings).folder, settings.cache_size).count();
  const Holdings libraries = count_in_cache(settings.cache_dir, CachePart::Kind::kLibraries);
  const Holdings headers = count_in_cache(settings.cache_dir, CachePart::Kind::kHeaders);
  const nlohmann::ordered_json stats = {
      {"version", 1},
      {"folder", printable(settings.cache_dir)},
      {"limit_bytes", settings.cache_size},
      {"size_bytes", entries.size + libraries.size + headers.size},
      {"entries", entries.entries},
      {"libraries", libraries.entries},
      {"headers", headers.entries},
      {"hits", usage.hits},
      {"remote_hits", usage.remote_hits},
      {"misses", usage.misses},
      {"passed_through", usage.passed_through},
      {"saved_cpu_s", static_cast<Seconds>(usage.saved_ms) / 1e3},
      {"downloaded_bytes", usage.traffic.downloaded},
      {"uploaded_bytes", usage.traffic.uploaded}};
  fmt::print("{}\n", stats.dump(2));
  return 0;
}

int cache_command(const Settings& settings, CacheAction action) {
  const Environment env = Environment::current();
  protect_cache_folder(settings, env);
  FolderStore store(CacheLayout(settings).folder, settings.cache_size);
  int status = 0;

  if (action == CacheAction::kStats) {
    fmt::print("folder     {}\nlimit      {}\n", printable(settings.cache_dir),
               format_size(settings.cache_size));
    print_usage(read_usage(settings));
  } else if (action == CacheAction::kVerify) {
    const Holdings damaged = store.remove_damaged();
    print_tally("damaged", damaged);
    status = damaged.entries > 0 ? 1 : 0;
  } else if (action == CacheAction::kTrim) {
    const Holdings headers = KeptHeaders(settings).trim();
    const Holdings results = store.trim();
    print_tally("removed", {headers.entries + results.entries, headers.size + results.size});
  } else {
    background::stop_all(settings);
    Clearing clearing;
    clear_cache(settings.cache_dir, clearing);
    if (const std::string spare = spare_cache_folder(env, false); !spare.empty()) {
      clear_cache(spare, clearing);
      ::rmdir(spare.c_str());
    }
    print_tally("removed", clearing.removed);
    for (const std::string& path : clearing.left) {
      fmt::print(stderr, "cubake: could not clear {}; check its owner and permissions\n",
                 printable(path));
    }
    status = clearing.left.empty() ? 0 : 1;
  }
  print_tally("entries", store.count());
  print_tally("libraries", count_in_cache(settings.cache_dir, CachePart::Kind::kLibraries));
  print_tally("headers", count_in_cache(settings.cache_dir, CachePart::Kind::kHeaders));
  return status;
}

}  // namespace cubake
