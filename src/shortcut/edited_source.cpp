#include "shortcut/edited_source.h"

#include "support/files.h"
#include "system/installer_folders.h"

namespace cubake {

Edits edits_of(const Step& step) {
  if (only_makes_header(step)) return Edits::kNone;
  const std::string wish = step.command.env.get(kExpectEditsVariable);
  if (wish == "1") return Edits::kExpected;
  const bool is_temporary = lies_in(is_unpacked_package, join_path(step.command.cwd, step.source));
  return wish == "0" || is_temporary ? Edits::kNone : Edits::kPossible;
}

bool only_makes_header(const Step& step) { return !step.command.env.get(kOpeningVariable).empty(); }

// A CI job's cache is often uploaded, and a header has up to a gigabyte.
bool leaves_headers(const Step& step) {
  const Environment& env = step.command.env;
  return env.get(kExpectEditsVariable) != "0" && env.get("CI").empty();
}

}  // namespace cubake
