#include <cstdint>

#include "shortcut/kept_includes/divided_source.h"
#include "shortcut/kept_includes/macro_table.h"
#include "shortcut/late_fatbin/device_code.h"
#include "shortcut/own_errors.h"
#include "shortcut/preamble/cuts.h"
#include "shortcut/preamble/directives.h"
#include "shortcut/preamble/preprocessed_text.h"
#include "shortcut/precompiled_header/repetition.h"
#include "shortcut/precompiled_header/unnamed_namespaces.h"
#include "shortcut/precompiled_header/warnings.h"
#include "support/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using namespace cubake;
  const std::string text(reinterpret_cast<const char*>(data), size);
  leading_directives(text);
  kept_includes::divide_source(text);
  changes_nothing(text, text);
  touches_macro(text, "A");
  namespace_aliases(text, own_namespace(text));
  placed_code(text, "/");
  TextCheck(text, size % 2 == 0).refusal_of_rest(text);
  late_fatbin::without_device_bodies(text);
  late_fatbin::with_steady_names(text);
  late_fatbin::take_fatbin_out(text, size % 2 == 0);
  first_error_in({.status = {1}, .err = text});
  try {
    check_unnamed_namespaces(dropping::Tokens(text), "own");
    without_silenced(text, Pragmas(text));
    with_own_namespace(text, "own");
    const PreprocessedText whole(text);
    const PreprocessedText::Place place{size % 3, size % 5};
    whole.start(place, "name");
    whole.rest(place);
    cut_in_host_text(text, whole, place);
    kept_includes::make_macro_table(text + "\n0\n", text.substr(size / 2),
                                    kept_includes::names_poisoned_in(text));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // It may refuse, but not crash.
  }
  return 0;
}
