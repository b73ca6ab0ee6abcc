#include <cstdint>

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
  changes_nothing(text, text);
  touches_macro(text, "A");
  namespace_aliases(text, own_namespace(text));
  placed_code(text, "/");
  TextCheck(text, size % 2 == 0).refusal_of_rest(text);
  try {
    check_unnamed_namespaces(text, "own");
    without_silenced(text, Pragmas(text));
    with_own_namespace(text, "own");
    const PreprocessedText whole(text);
    const PreprocessedText::Place place{size % 3, size % 5};
    whole.start(place, "name");
    whole.rest(place);
    whole.files_after(place);
  } catch (const Error&) {
    // It may refuse, but not crash.
  }
  return 0;
}
