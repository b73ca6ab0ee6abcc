#include <cstdint>

#include "cache/store/entry.h"
#include "load/flags.h"
#include "load/record.h"
#include "load/scan.h"
#include "load/unique_symbols.h"
#include "support/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using namespace cubake;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  load::mentions_in(text);
  load::decode_record(seal_entry({}, "16:cubake library 4" + std::string(text)), {});
  load::without_unique_symbols("\177ELF\2" + std::string(text));
  try {
    size % 2 == 0 ? void(load::parse_request(text)) : void(load::as_ninja_reads(text));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
  return 0;
}
