#pragma once
// Why a build failed.

#include "report/causes.h"

namespace cubake {

struct Failure {
  std::string what;   ///< "compiling a.cu failed (exit status 1)"
  std::string rerun;  ///< A line for the shell; empty if no one command failed.
  bool folder_is_gone = false;
  std::string first_error;
  std::optional<Cause> cause;
  std::string then;  ///< A later exception, which may be the real end of the run.
};

/// Whether a configure step compiles this only to examine the compiler. It may be meant to fail.
bool is_probe(std::string_view source, std::string_view cwd);

/// Nothing if the build succeeded, was interrupted, or failed where cubake could not see.
std::optional<Failure> explain_failure(const BuildRecord& record, const Environment& env);

/// Printable lines. The long command comes early, so that the error and its cause stay on screen.
Words lines_of(const Failure& failure);

}  // namespace cubake
