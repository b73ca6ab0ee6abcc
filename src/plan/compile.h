#pragma once
// What a compiler's command line asks for, read without running anything.

#include <cstdint>
#include <optional>
#include <string>

#include "support/command.h"

namespace cubake {

class Compiler;

enum class Handling : std::uint8_t {
  /// One source, and every output is known: it runs as steps that write to private files, and may
  /// be cached, started ahead of time or given a shortcut.
  kPlanned,
  /// It runs unchanged, as one step, once the scheduler has room.
  kPassedThrough,
  /// The same, but in the caller's own process, whose descriptors it uses.
  kLeftToCaller,
};

struct Depfile {
  std::string path;
  std::string target;  ///< Empty if the compiler derives it from the object's name.
  bool system_headers = true;
  bool phony_targets = false;
};

struct Compile {
  const Compiler* compiler = nullptr;  ///< Null only for a command that is not a compiler's.
  Handling handling = Handling::kPassedThrough;
  std::string reason;  ///< Why it is passed through.
  bool links = false;  ///< It has no source file, so it is not counted as a compile.
  /// It links only device code, into an object, and all of its options are known.
  bool is_device_link = false;
  Command original;
  /// The arguments that decide the object: no argv[0], option files and NVCC_*_FLAGS folded in,
  /// and without `-o`, `-MF` and `--threads`.
  Words arguments;
  std::string source;  ///< These paths are spelled as on the command line.
  Words other_sources;
  std::string object;
  std::string other_output;  ///< "ptx", "cubin", "fatbin" or "pch" if the object is really that.
  /// Options files that are still among the arguments, because their quoting is in doubt.
  Words unread_files;
  std::optional<Depfile> depfile;
  bool has_own_threads = false;  ///< The command has nvcc's `--threads`, with a value other than 1.
  /// The build tool makes this object by this command alone. So a second run replaces the first
  /// one's object, and the two cannot end up in one program.
  bool replaces_its_object = false;
  bool defers_kernels = false;   ///< The object gets a recipe in place of its GPU code.
  std::string why_not_deferred;  ///< Empty unless `--lazy` had to leave its kernels in.

  /// Gives up on planning. The first reason is kept.
  void pass_through(std::string why, Handling how = Handling::kPassedThrough);
};

/// The absolute path of the object, or of what a link writes.
std::string output_path_of(const Compile& compile);

/// Whether the depfile starts with the object's name as it is spelled, so that one entry can serve
/// commands that differ only in `-o`.
bool depfile_names_object(const Compile& compile);

/// Whether the compiler would warn of an include folder that does not exist.
bool warns_of_missing_folders(const Compile& compile);

}  // namespace cubake
