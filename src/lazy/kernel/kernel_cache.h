#pragma once
// Compiled kernels in the cache. A recipe pins its text, its options and its toolkit, so an entry
// has no conditions.

#include <memory>

#include "cache/results.h"
#include "cache/store/claim.h"
#include "cache/store/folder_store.h"
#include "config/settings.h"
#include "lazy/recipe/recipe.h"

namespace cubake {
class RemoteCache;
}

namespace cubake::lazy {

/// One image of one kernel, or of a whole file.
struct Unit {
  const Recipe* recipe = nullptr;
  size_t image = 0;
  std::string kernel;  ///< Empty for the whole file.

  Unit whole_file() const { return {recipe, image, ""}; }
  auto operator<=>(const Unit&) const = default;
};

/// One of the two is empty.
struct UnitCode {
  std::string fatbin;
  std::string why_whole_file;  ///< The reason why the kernel cannot be compiled alone.
};

/// `settings`, with the spare folder in place of a cache that cannot be written.
Settings with_writable_cache(Settings settings, const Environment& env);

/// Thread-safe, and no call throws. With the cache turned off, it finds and keeps nothing.
class KernelCache {
 public:
  /// It reads from the spare folder too, and writes to that if it cannot write to the other.
  KernelCache(const Settings& settings, const Environment& env);
  ~KernelCache();

  std::optional<UnitCode> find(const Unit& unit);
  /// Asks the remote cache, and may wait for it.
  std::optional<UnitCode> pull(const Unit& unit, RemoteCache& remote);
  /// `remote` may be null.
  void keep(const Unit& unit, const UnitCode& code, Seconds cpu, RemoteCache* remote);
  /// Null if there is no cache.
  std::unique_ptr<Claim> claim(const Unit& unit) const;

  /// Remembers that a program has asked for a kernel, or with an empty name for a variable.
  void note_use(const Recipe& recipe, const std::string& kernel);
  bool was_used(const Recipe& recipe, const std::string& kernel);

 private:
  Key key_of(const Unit& unit) const;

  const bool has_shortcuts_;
  std::string claims_;
  std::vector<std::unique_ptr<FolderStore>> stores_;  ///< The first is written to.
};

}  // namespace cubake::lazy
