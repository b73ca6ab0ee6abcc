#pragma once
// The local store: one file for each entry, published by rename.
//
//   ab/cdef...   an entry, named by its key; its time of modification is that of its last use
//   size         a running total, so that only a cache that is over its limit is ever listed
//
// A listing frees a tenth of the limit, so its cost for each entry written does not grow.

#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "cache/store/store.h"
#include "support/units.h"

namespace cubake {

struct Holdings {
  std::uint64_t entries = 0;
  Bytes size = 0;  ///< In whole blocks of 4 KiB.
};

/// Whether this is the name under which a file is written, before it is renamed into place.
bool is_unfinished_file(std::string_view name);

class FolderStore : public Store {
 public:
  /// Writes nothing until an entry is put.
  FolderStore(std::string folder, Bytes limit) : folder_(std::move(folder)), limit_(limit) {}

  std::optional<std::string> get(const Digest& key) override;
  /// Like `get`, but it does not count as a use.
  std::optional<std::string> peek(const Digest& key) const;
  bool put(const Digest& key, std::string_view bytes) override;
  /// Cheap, unless the running total is over the limit.
  void trim_if_full();

  /// Why the first entry that could not be written failed; empty if none did.
  std::string write_problem() const;

  Holdings count() const;
  /// Of the entries that were last used at `time_ns` or later.
  std::vector<Digest> keys_used_since(std::int64_t time_ns) const;
  // These return what they removed, and leave alone every file that is not named as ours are.
  Holdings trim();
  Holdings remove_damaged();
  Holdings clear();

 private:
  struct Listed {
    std::string path;
    std::optional<Digest> key;  ///< Nothing for a file that is still being written.
    Bytes size = 0;
    std::int64_t used_ns = 0;
  };

  std::string path_of(const Digest& key) const;
  std::vector<Listed> list() const;
  /// Adds to the running total and returns it. A total that was lost reads as very large.
  std::int64_t add_to_total(std::int64_t change);
  template <typename Choose>
  Holdings remove_oldest_first(Choose should_remove);

  std::string folder_;
  Bytes limit_;
  mutable std::mutex mutex_;  ///< For the one below.
  std::string write_problem_;
};

}  // namespace cubake
