#include "lazy/kernel/kernel_cache.h"

#include <unistd.h>

#include "cache/cache_folder.h"
#include "cache/fields.h"
#include "cache/layout.h"
#include "cache/remote/remote_cache.h"
#include "support/error.h"
#include "system/private_files.h"

namespace cubake::lazy {
namespace {

// Raise this if a kernel that was compiled alone may be wrong.
constexpr std::string_view kIsolationVersion = "1";

std::optional<std::string> no_conditions(std::string_view /*recorded*/) { return std::nullopt; }

Digest key_of_use(const Recipe& recipe, const std::string& kernel) {
  return Key()
      .add("the use of a lazy kernel", kernel)
      .add("its recipe", bytes_of(recipe.digest))
      .digest();
}

bool prepare(const Settings& settings, const Environment& env) try {
  if (!why_cache_is_untrusted(settings).empty()) return false;
  prepare_cache_folder(settings, env);
  make_private_folders(CacheLayout(settings).folder);
  return ::access(CacheLayout(settings).folder.c_str(), W_OK) == 0;
} catch (const Error&) {
  return false;
}

}  // namespace

Settings with_writable_cache(Settings settings, const Environment& env) {
  if (!settings.cache || prepare(settings, env)) return settings;
  const std::string spare = spare_cache_folder(env, true);
  if (!spare.empty()) settings.cache_dir = spare;
  settings.cache = !spare.empty() && prepare(settings, env);
  return settings;
}

KernelCache::KernelCache(const Settings& settings, const Environment& env)
    : has_shortcuts_(settings.shortcuts) {
  if (!settings.cache) return;
  const Settings writable = with_writable_cache(settings, env);
  if (writable.cache) claims_ = CacheLayout(writable).claims;
  for (const Settings* place : {&writable, &settings}) {
    if (!why_cache_is_untrusted(*place).empty()) break;
    stores_.push_back(std::make_unique<FolderStore>(CacheLayout(*place).folder, place->cache_size));
    if (writable.cache_dir == settings.cache_dir) break;
  }
}

KernelCache::~KernelCache() {
  if (!claims_.empty()) stores_.front()->trim_if_full();
}

Key KernelCache::key_of(const Unit& unit) const {
  Key key;
  key.add("the lazy kernel", unit.kernel).add("its recipe", bytes_of(unit.recipe->digest));
  key.add("its image", std::to_string(unit.image)).add("the rules for kernels", kIsolationVersion);
  if (has_shortcuts_) key.add("the use of shortcuts", std::to_string(kShortcutsVersion));
  return key;
}

std::optional<UnitCode> KernelCache::find(const Unit& unit) try {
  for (const auto& store : stores_) {
    std::optional<Result> found = Results(*store).find(key_of(unit), no_conditions).result;
    if (!found) continue;
    if (found->files.empty()) return UnitCode{.why_whole_file = found->out};
    return UnitCode{.fatbin = std::move(found->files.front().second)};
  }
  return std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

std::optional<UnitCode> KernelCache::pull(const Unit& unit, RemoteCache& remote) {
  return remote.pull(key_of(unit), no_conditions).is_local ? find(unit) : std::nullopt;
}

void KernelCache::keep(const Unit& unit, const UnitCode& code, Seconds cpu,
                       RemoteCache* remote) try {
  if (claims_.empty()) return;
  Result result{.out = code.why_whole_file, .cpu = cpu};
  if (!code.fatbin.empty()) result.files = {{"fatbin", code.fatbin}};
  Results(*stores_.front()).keep(key_of(unit), result);
  if (remote != nullptr) remote->push(key_of(unit), "", RemoteCache::Age::kJustMade);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is compiled again next time.
}

std::unique_ptr<Claim> KernelCache::claim(const Unit& unit) const {
  return claims_.empty() ? nullptr : std::make_unique<Claim>(claims_, key_of(unit).digest());
}

void KernelCache::note_use(const Recipe& recipe, const std::string& kernel) {
  if (!claims_.empty() && !was_used(recipe, kernel))
    stores_.front()->put(key_of_use(recipe, kernel), "");
}

bool KernelCache::was_used(const Recipe& recipe, const std::string& kernel) {
  return std::ranges::any_of(stores_, [&](const auto& store) {
    return store->get(key_of_use(recipe, kernel)).has_value();
  });
}

}  // namespace cubake::lazy
