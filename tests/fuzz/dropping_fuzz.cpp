#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "shortcut/dropping/drop_unused.h"
#include "shortcut/dropping/host_bodies.h"
#include "support/error.h"

// The input is one of torch's headers, up to its first `@`, and then the user's text.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  std::string text = "# 1 \"a.cu\"\n# 1 \"/t/c10/macros/Macros.h\" 1\n" + std::string(input);
  if (const size_t at = text.find('@'); at != std::string::npos) {
    text.replace(at, 1, "\n# 2 \"a.cu\" 2\n");
  }
  const auto lines = [](std::string_view of) { return std::count(of.begin(), of.end(), '\n'); };
  try {
    if (lines(cubake::dropping::drop_unused(text)) != lines(text)) __builtin_trap();
    cubake::dropping::HostBodies bodies;
    const std::string stubbed = bodies.take_out(text);
    if (lines(stubbed) != lines(text)) __builtin_trap();
    bodies.put_back(stubbed);
  } catch (const cubake::Error&) {
    return 0;
  }
  return 0;
}
