#pragma once
// Work on headers that outlasts its build, for the next edit or the next package.
//
//     <cache>/headers-v1/KEY/start.gch
//                            notes       written last; holds the identity of start.gch
//                            opening     optional; see KeptHeader
//     <cache>/headers-v1/KEY/DIGEST      a text that a shortcut keeps, sealed like a cache entry
//
// A precompiled header's key covers the version of the shortcuts, the flags and the preprocessed
// text. The notes add the identities of the compiler and of every file that it read, so that any
// change is a miss. A header is up to a gigabyte and serves one installation, so it is neither
// compressed nor sent to a remote cache. Anything here may be removed at any time: gcc then turns
// the header down, and the step runs plainly.

#include <optional>
#include <string>

#include "cache/store/folder_store.h"
#include "config/settings.h"
#include "run/accesses.h"
#include "support/digest.h"

namespace cubake {

struct KeptHeader {
  std::string file;
  std::string made_as;   ///< The name that gcc's messages give it.
  std::string messages;  ///< What gcc printed when it made the header.
  std::string opening;   ///< If it may serve other packages, a digest of the includes that it has.
};

class KeptHeaders {
 public:
  explicit KeptHeaders(const Settings& settings);

  bool is_on() const { return !folder_.empty(); }
  /// Quick. If it is false, there is no need to work out a key.
  bool has_precompiled_headers() const;
  /// The `opening` of each header that has one. This reads no header, and so is quick.
  Words openings() const;
  /// Relative paths of the files that it was made from start at `cwd`.
  std::optional<KeptHeader> find(const std::string& key, const std::string& cwd) const;
  /// Moves `header.file` here and gives its new path. Nothing if it stays where it is.
  std::optional<std::string> keep(const std::string& key, const KeptHeader& header,
                                  const Accesses& making) const;

  /// Whether an earlier build has left a text of any name under the key.
  bool has_texts(const Digest& key) const;
  std::optional<std::string> find_text(const Digest& key, const Digest& name) const;
  /// Does nothing if the cache cannot be written.
  void keep_text(const Digest& key, const Digest& name, std::string_view text) const;

  /// Removes those that were used least recently until the rest fit, but never the entry `newest`.
  /// Returns what it has removed.
  Holdings trim(const std::string& newest = "") const;

 private:
  std::string folder_;  ///< Empty if nothing is kept.
  Bytes limit_;
  std::int64_t opened_ns_;
};

}  // namespace cubake
