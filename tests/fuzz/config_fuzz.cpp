#include <cstdint>

#include "config/config_file.h"
#include "support/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  try {
    cubake::parse_config({reinterpret_cast<const char*>(data), size}, "cubake.toml");
  } catch (const cubake::Error&) {
    return 0;
  }
  return 0;
}
