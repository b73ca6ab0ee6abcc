#pragma once
// Makes cache keys. A key covers all that is known before the compiler runs. The files that the
// compiler finds by itself are checked as Conditions.

#include <optional>
#include <string>

#include "cache/file_digests.h"
#include "cache/key.h"
#include "cache/stable_names.h"
#include "compiler/compiler.h"
#include "config/settings.h"

namespace cubake {

/// Its calls throw Error, with the reason, for what cannot be cached.
class KeyMaker {
 public:
  KeyMaker(const Settings& settings, const FileDigests& digests, const StableNames& names)
      : settings_(settings), digests_(digests), names_(names) {}

  Key of_command(const Compile& compile) const;
  /// A key that is the same for every order of the GPU targets, if the compiler allows one.
  std::optional<Key> of_command_in_any_order(const Compile& compile) const;
  /// Reads the step's inputs.
  Key of_step(const Compiler& compiler, const Step& step) const;
  Key of_link(const Compile& link) const;

 private:
  Key of_tool_and_flags(const Command& command, const Words& flags, bool shortcuts_apply) const;
  Key of_command_with(const Compile& compile, const Words& flags) const;
  void add_file(Key& key, std::string_view name, const std::string& path,
                DigestScope scope = DigestScope::kBytes) const;

  const Settings& settings_;
  const FileDigests& digests_;
  const StableNames& names_;
};

/// Describes this machine's processor if a flag such as `-march=native` asks for it; else empty.
std::string processor_named_by(const Words& flags);

/// How much of the file at `path`, spelled as the tool spelled it, can reach the command's result.
DigestScope scope_read_by(const Compile& compile, std::string_view path);

}  // namespace cubake
