#include <cstdint>

#include "stall/force_build.h"
#include "stall/proc_text.h"
#include "system/process_status.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using namespace cubake::stall;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  cubake::parse_stat(text);
  parse_sockets(text);
  parse_traffic(text);
  parse_locks(text);
  parse_blocked(text, text);
  force_build_switch(text, text, {});
  return 0;
}
