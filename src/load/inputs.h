#pragma once
// A library's inputs are those of its commands, by the same keys and conditions as in the cache of
// compiles and links. This joins them for a record, and checks them for a later load.

#include "cache/file_digests.h"
#include "cache/stable_names.h"
#include "load/record.h"
#include "run/accesses.h"

namespace cubake::load {

Words arguments_of_all(const std::vector<Command>& commands);

class InputChecker {
 public:
  InputChecker(const Extension& extension, const FileDigests& digests);

  /// Throws Error, with the reason, if the cache has no key for one of them.
  std::string digest_of_commands(const Recipe& recipe) const;
  /// Fills in the inputs of `record` from the input records of `commands`, which end with the link
  /// and wrote into `scratch`. Throws Error, with the reason, if they are not all known.
  void record(const Recipe& recipe, const std::vector<Command>& commands,
              const std::string& scratch, std::int64_t started_ns, Record& record) const;

  /// Says which input has changed. `stamps` are those of the last call, and may be renewed.
  std::optional<std::string> first_changed(const Record& record, Words& stamps) const;
  /// The same for the caller's own files alone.
  std::optional<std::string> first_changed_of_own(const Record& record) const;

 private:
  Compile stand_in(bool links) const;
  void record_own(const Recipe& recipe, const Accesses& accesses, std::int64_t started_ns,
                  Record& record) const;

  const Extension& extension_;
  const FileDigests& digests_;
  const StableNames real_names_{{}, kStableWorkFolder};
};

}  // namespace cubake::load
