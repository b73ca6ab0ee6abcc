#pragma once
// Moves results between one compile's work folder and the cache. A whole command, a single step and
// a link are alike here: a key, conditions, messages and some files.

#include <cstdint>
#include <optional>
#include <string>

#include "cache/compile_cache.h"
#include "cache/conditions.h"
#include "cache/results.h"
#include "cache/stable_names.h"

namespace cubake {

/// A command or a step, as the cache knows it.
struct CacheItem {
  std::string name;  ///< Stays the same when the key changes, so a miss can be explained.
  Key key;
  Words outputs;                         ///< Names in the work folder.
  bool is_shared = false;                ///< Its results also go to the remote cache.
  std::optional<BuildNote> remote_note;  ///< It goes there with them, to explain others' misses.
};

/// The decision that `--debug` shows, given why a result was not stored. That is empty if it was.
inline std::string describe_storing(const std::string& why_not) {
  return why_not.empty() ? "stored" : "not stored: " + why_not;
}

class ResultTransfer {
 public:
  ResultTransfer(const CacheParts& parts, const Compile& compile, const StableNames& names)
      : parts_(parts),
        compile_(compile),
        names_(names),
        conditions_(compile, parts.digests, names) {}

  /// On a miss, `reason` says which condition failed, or is left alone if there was no result.
  std::optional<StepResult> restore(const CacheItem& item, std::string& reason) const;
  /// Whether the remote cache had a result, which `restore` can now find. An empty `reason` may be
  /// filled. A step passes its `context`, to give up its slot while it waits.
  bool pull(const CacheItem& item, std::string& reason, StepContext* context = nullptr) const;
  /// `result` must have `accesses` that began no earlier than `started_ns`. Returns why it was not
  /// kept, or nothing.
  std::string keep(const CacheItem& item, const StepResult& result, std::int64_t started_ns,
                   bool has_random_names) const;

  /// Like `restore` and `keep`, for a result that does not pass through the work folder. They throw
  /// Error.
  std::optional<Result> find(const CacheItem& item, std::string& reason, Accesses& accesses) const;
  void keep(const CacheItem& item, const Result& result) const;
  const Conditions& conditions() const { return conditions_; }

 private:
  std::string stable_depfile(std::string_view text) const;
  std::string real_depfile(std::string_view text) const;

  const CacheParts& parts_;
  const Compile& compile_;
  const StableNames& names_;
  Conditions conditions_;
};

}  // namespace cubake
