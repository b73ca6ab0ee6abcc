#include <cstdint>
#include <cstdlib>

#include "compiler/read_compile.h"
#include "plan/compile.h"
#include "plan/words.h"
#include "support/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using namespace cubake;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  for (const std::string name : {"gcc", "nvcc"}) {
    Words argv = {name};
    for (const std::string_view word : split(text, ' ')) argv.emplace_back(word);
    const Compile compile = read_compile({"/nowhere/" + name, argv, "/nowhere", {}});
    if (compile.handling == Handling::kPlanned && compile.object.empty()) std::abort();
  }
  try {
    split_response_file(text);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
