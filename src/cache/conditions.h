#pragma once
// What must still be true for a stored result to be the right one: all that the tools learned from
// files, folders and variables in the run that made it.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cache/file_digests.h"
#include "cache/stable_names.h"
#include "run/accesses.h"
#include "support/mirror/mirror.h"

namespace cubake {

class Conditions {
 public:
  /// Relative paths and programs are looked for as the command would.
  Conditions(const Compile& compile, const FileDigests& digests, const StableNames& names)
      : compile_(compile),
        command_(compile.original),
        folder_(working_folder(command_)),
        digests_(digests),
        names_(names) {}

  /// Encodes the conditions of a run that began at `started_ns`. Throws Error if its result must
  /// not be kept. A result that is `tied_to_roots` is used only by builds in the same folders.
  std::string record(const Accesses& accesses, std::int64_t started_ns,
                     bool tied_to_roots = false) const;
  /// An extra condition for an object with random private names: it may only replace itself. Throws
  /// Error as `record` does.
  std::string record_same_object() const;

  /// Describes the first condition that no longer holds. If all hold, `accesses` is what a run
  /// would have looked at.
  std::optional<std::string> first_broken(std::string_view recorded, Accesses& accesses) const;
  /// The recorded conditions that are not about paths. They are all that is left to check if the
  /// caller knows that no file or folder has changed.
  static std::string apart_from_paths(std::string_view recorded);

  /// Lists the files and variables in `accesses` for people, sorted, with their present digests.
  std::string describe(const Accesses& accesses) const;

 private:
  std::string record_programs(const Accesses& accesses, std::int64_t started_ns) const;
  std::string record_paths(const Accesses& accesses, std::int64_t started_ns) const;
  std::string record_environment(const Accesses& accesses) const;
  std::string record_embedded_names(const Accesses& accesses) const;
  std::optional<std::string> check_other_condition(std::string_view kind, const std::string& name,
                                                   std::string_view value) const;
  FileState unchanged_state(const std::string& path, DigestScope scope, const Accesses& accesses,
                            std::int64_t started_ns) const;
  Words empty_folders_of_venv(const std::string& path) const;
  bool may_be_skipped_as_alias(const std::string& path) const;
  std::string where_search_leads(std::string_view name) const;
  std::string object_name() const;
  std::string real_roots() const;
  bool inputs_spell_out_a_root(const Accesses& accesses) const;
  bool spells_out_a_root(const std::string& path) const;

  const Compile& compile_;
  const Command& command_;
  const std::string folder_;
  const FileDigests& digests_;
  const StableNames& names_;
};

}  // namespace cubake
