#include "cache/cache_command.h"

#include <fmt/format.h>
#include <unistd.h>

#include "background/processes.h"
#include "cache/cache_folder.h"
#include "cache/clearing.h"
#include "cache/layout.h"
#include "cache/store/folder_store.h"

namespace cubake {
namespace {

void print_tally(std::string_view label, const Holdings& tally) {
  fmt::print("{:<10} {} ({})\n", label, tally.entries, format_size(tally.size));
}

}  // namespace

int cache_command(const Settings& settings, CacheAction action) {
  const Environment env = Environment::current();
  protect_cache_folder(settings, env);
  FolderStore store(CacheLayout(settings).folder, settings.cache_size);
  int status = 0;

  if (action == CacheAction::kStats) {
    fmt::print("folder     {}\nlimit      {}\n", printable(settings.cache_dir),
               format_size(settings.cache_size));
  } else if (action == CacheAction::kVerify) {
    const Holdings damaged = store.remove_damaged();
    print_tally("damaged", damaged);
    status = damaged.entries > 0 ? 1 : 0;
  } else if (action == CacheAction::kTrim) {
    print_tally("removed", store.trim());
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
