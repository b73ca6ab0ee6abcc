#pragma once
// A request, completed with what depends on this machine: files for its inline sources, a folder
// to build in, words for its flags, and compilers.

#include "load/compilers.h"
#include "load/request.h"
#include "load/store.h"
#include "load/targets.h"

namespace cubake::load {

struct Extension {
  Request request;
  Settings settings;  ///< `arch` is resolved, and empty if there is no CUDA source.
  std::string cwd;
  Environment env;  ///< That of its commands.
  Words sources;    ///< The inline ones come last.
  Words cflags;
  Words cuda_flags;
  Words ldflags;
  Compilers compilers;

  Words inline_files() const;
  /// A warm load can do with the files of inline sources that only another user may read.
  void make_inline_files_readable(const Store& store);
  /// Whether this is the file of an inline source that lies there, and not in the store.
  bool is_in_build_directory(const std::string& source) const;
  bool has_cuda_source() const;
  /// Whether its GPU targets are left to TORCH_CUDA_ARCH_LIST and the machine.
  bool needs_targets() const;
  /// The include folders that the caller chose.
  Words own_folders() const;
  /// Of all that is known even where there is no compiler. Throws Error if a source is unreadable.
  Digest key() const;
};

Extension settle(const Request& request, const Settings& settings, const Environment& env,
                 const Store& store, Gpus& gpus);

}  // namespace cubake::load
