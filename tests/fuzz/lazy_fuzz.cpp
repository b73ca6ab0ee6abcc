#include <cstdint>

#include "expiry/makefile.h"
#include "lazy/command/library.h"
#include "lazy/recipe/interactions.h"
#include "lazy/recipe/kernel_bodies.h"
#include "lazy/recipe/ptx.h"
#include "support/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using namespace cubake::lazy;
  if (size == 0) return 0;
  const std::string_view text(reinterpret_cast<const char*>(data) + 1, size - 1);
  try {
    switch (data[0] % 6) {
      case 0:
        decode_recipe(text);
        break;
      case 1:
        read_stored_units(text);
        break;
      case 2:
        isolate_kernel(".entry k() {" + std::string(text), "k");
        break;
      case 3:
        read_marked_kernels(".entry k() { // cubake-empty " + std::string(text));
        break;
      case 4:
        find_interactions(text);
        with_marked_kernels("__attribute__((global)) " + std::string(text));
        break;
      default:
        cubake::remakes_old_output(text, "k.o");
    }
  } catch (const cubake::Error&) {
    return 0;
  }
  return 0;
}
