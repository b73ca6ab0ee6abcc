#pragma once
// The known kinds of failure, in plain words.

#include <optional>

#include "report/python_failure.h"
#include "report/record.h"

namespace cubake {

struct Cause {
  std::string kind;  ///< A stable name for programs, such as "out_of_memory".
  std::string text;
  std::string fix;
  bool in_toolchain = false;  ///< `cubake doctor` has more to say.
};

/// A link and an import can both fail for this.
Cause undefined_symbol();

/// Goes by the command's first error alone, so that no warning can mislead it.
std::optional<Cause> cause_of(const CommandRecord& command, std::string_view first_error,
                              const Environment& env);
std::optional<Cause> cause_of(const PythonFailure& failure, const Environment& env);

}  // namespace cubake
