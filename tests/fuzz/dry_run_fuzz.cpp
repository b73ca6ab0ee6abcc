#include <cstdint>

#include "compiler/nvcc/dry_run.h"
#include "plan/line_markers.h"
#include "support/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using namespace cubake;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  for_each_line_marker(text, [](const LineMarker& marker) { marker.path(); });
  try {
    read_dry_run(text, {}, "k.cu", "/w");
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
