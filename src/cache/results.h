#pragma once
// Results in a store. The entry under a key lists the latest results for it, each with its own
// conditions. Large parts are entries of their own, under their digest, so that a step and its
// command share one object.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cache/key.h"
#include "cache/store/store.h"
#include "support/text.h"

namespace cubake {

/// What one run produced. All paths in it have stable names.
struct Result {
  std::string conditions;
  std::string out;
  std::string err;
  Words shortcuts;
  std::vector<std::pair<std::string, std::string>> files;  ///< Name and content.
  Seconds cpu = 0;                                         ///< What it took to make.
};

constexpr std::string_view kNeverSeen = "the cache has not seen this file";

struct Lookup {
  std::optional<Result> result;
  std::string reason;       ///< Why the latest result cannot be used; empty if there is none.
  bool is_damaged = false;  ///< A part did not have its digest.
};

/// What `Results::note_build` records of a result that was kept.
struct BuildNote {
  std::string item;
  Key key;
  std::string path;
};

/// Its calls throw Error on an entry that is intact but malformed.
class Results {
 public:
  explicit Results(Store& store) : store_(store) {}

  using Check = std::function<std::optional<std::string>(std::string_view conditions)>;
  /// The latest result whose conditions all hold, according to `first_broken`.
  Lookup find(const Key& key, const Check& first_broken);
  /// Whether a result with the same conditions is under `key`.
  bool lists(const Key& key, const Result& result);
  /// Throws Error if the store does not take it.
  void keep(const Key& key, const Result& result);

  /// Adds an entry of another cache. If both caches list results under its key, all stay.
  bool merge_entry(const Digest& key, std::string_view bytes);

  /// Notes the key that `item` was last built under, and why its result was not kept, if not.
  /// Give the source's `path` if `item` does not tell it.
  void note_build(std::string_view item, const Key& key, std::string_view why_not_kept,
                  std::string_view path = "");
  /// Why there is no result under `key`, by that note. Empty if there is no note.
  std::string explain_absence(std::string_view item, const Key& key);

 private:
  std::string put_part(std::string_view bytes);
  std::optional<std::string> get_part(std::string_view reference, Seconds deadline, Lookup& lookup);
  Words listed_under(const Digest& key);
  bool put_listings(const Digest& key, const Words& newest_first);

  Store& store_;
};

}  // namespace cubake
