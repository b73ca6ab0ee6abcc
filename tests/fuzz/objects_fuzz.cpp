#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "elf/replace_section.h"
#include "gpu/kernel_resources.h"
#include "support/error.h"
#include "verify/objects.h"

// The copy has a byte more, so that both are read and compared in full.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view object(reinterpret_cast<const char*>(data), size);
  const auto difference = cubake::first_difference(object, std::string(object) + '\0');
  if (difference && !difference->starts_with("the files differ, and the reference")) {
    __builtin_trap();
  }
  try {
    cubake::read_kernel_resources(object, "sm_90");
    cubake::with_section_replaced(object, size % 8, "bytes");
  } catch (const cubake::Error&) {  // NOLINT(bugprone-empty-catch): it may refuse, but not crash.
  }
  return 0;
}
