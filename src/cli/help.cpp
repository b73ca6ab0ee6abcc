#include "cli/help.h"

#include <fmt/format.h>

#include "config/options.h"
#include "support/table.h"

namespace cubake {
namespace {

constexpr size_t kFlagWidth = 21;
constexpr size_t kHelpWidth = 80;

constexpr std::string_view kUsage =
    R"(Fast CUDA and C++ builds: every core, inside memory, nothing twice.

Usage:
  cubake [OPTIONS] [--] COMMAND...   run pip, uv, python, cmake, make, nvcc...
  cubake doctor [--json]             can this environment build?
  cubake report [--html FILE] [--trace FILE] [--json] [--cores N]
                                     where the last build's time went
  cubake cache stats|verify|trim|clear
  cubake completion bash|zsh|fish

Examples:
  cubake pip install flash-attn --no-build-isolation
  cubake --arch native uv pip install --no-build-isolation causal-conv1d
  cubake -j 8 --memory 24G cmake --build build
  cubake nvcc -c kernel.cu -arch=sm_90

Options:
)";

constexpr std::string_view kClosing = R"(  -h, --help
  --version

Each option is also a variable (CUBAKE_CACHE_DIR) and a key (cache_dir) in
~/.config/cubake/cubake.toml.
)";

}  // namespace

std::string help_text() {
  std::string text(kUsage);
  for (const Option& option : all_options()) {
    const std::string letter = option.letter != 0 ? fmt::format("-{}, ", option.letter) : "";
    const std::string flag = fmt::format("{}--{} {}", letter, option.name, option.value_name);
    const std::string indent(2 + kFlagWidth, ' ');
    text += fmt::format("  {:<{}}", trim(flag), kFlagWidth);
    if (trim(flag).size() + 2 > kFlagWidth) text += "\n" + indent;
    text += join(wrap_text(option.help, kHelpWidth - indent.size()), "\n" + indent) + "\n";
  }
  return text.append(kClosing);
}

}  // namespace cubake
