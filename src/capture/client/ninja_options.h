#pragma once

#include <optional>

#include "support/environment.h"

namespace cubake {

/// What a command line asks of a ninja that may start edges.
struct NinjaCall {
  std::optional<unsigned> jobs;  ///< 0 is no limit.
  bool keep_going = false;
  /// It has `-l`, a `-k` above 1, or an option that cubake does not know.
  bool has_other_limit = false;
  std::string folder = ".";
  std::string manifest = "build.ninja";
  size_t after_options = 1;
};

/// Nothing if that call starts no edge.
std::optional<NinjaCall> read_ninja_call(const Words& argv);
/// `argv`, from which `call` was read, with `jobs` in place of its own.
Words with_ninja_jobs(Words argv, const NinjaCall& call, unsigned jobs);

/// Whether `env` offers a jobserver, by pipe or by fifo.
bool offers_jobserver(const Environment& env);

}  // namespace cubake
