// The first line is `--arch`, and the rest an nvcc command. The narrowed command has the images
// that were chosen, and no others.

#include <cstdint>
#include <cstdlib>
#include <string>

#include "compiler/nvcc/targets.h"
#include "support/error.h"

namespace cubake {
namespace {

std::vector<Gpu> toolkit_gpus() { return {75, 80, 86, 90, 100, 121}; }

void narrow(std::string_view text) {
  const size_t line_end = std::min(text.find('\n'), text.size());
  const std::vector<ListedTarget> gpus = parse_target_list(text.substr(0, line_end));
  if (parse_target_list(format_target_list(gpus)) != gpus) std::abort();

  Command command{"/nvcc", {"nvcc"}, "/nonexistent", {}};
  for (const std::string_view word : split_fields(text.substr(line_end), " \n/")) {
    command.argv.emplace_back(word);
  }
  const NvccTargets call(command, toolkit_gpus);
  if (call.images().empty()) return;
  const Images kept = select_images(call.images(), gpus, call.is_relocatable()).kept;
  if (kept.empty()) std::abort();
  const Command narrowed = call.with_only(kept);
  if (contains(text, "lto")) return;  // Its `-arch=sm_N` also brings PTX.
  if (NvccTargets(narrowed, toolkit_gpus).images() != kept) std::abort();
}

}  // namespace
}  // namespace cubake

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  try {
    cubake::narrow(std::string(data, data + size));
  } catch (const cubake::Error&) {
    return 0;
  }
  return 0;
}
