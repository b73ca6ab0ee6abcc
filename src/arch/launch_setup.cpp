#include "arch/launch_setup.h"

#include "arch/gpus.h"
#include "compiler/compilers.h"
#include "expiry/expiry.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

constexpr std::string_view kArchVariable = "CUBAKE_ARCH";
constexpr std::string_view kTorchList = "TORCH_CUDA_ARCH_LIST";

// torch refuses `f`.
std::vector<ListedTarget> for_torch(std::vector<ListedTarget> list) {
  for (ListedTarget& item : list) {
    if (item.target.suffix == 'f') item.target.suffix = 0;
  }
  return list;
}

}  // namespace

std::string resolve_arch(std::string_view arch, const Environment& env) {
  Words items;
  for (const std::string_view item : split_fields(arch, " \t\r\n,;")) {
    items.emplace_back(to_lower(item) == "native" ? format_target_list(visible_gpus(env)) : item);
    if (items.back().empty()) {
      throw Error("--arch native finds no GPU; name the ones to build for, as in --arch 9.0");
    }
  }
  if (items.empty()) throw Error("--arch names no GPU");
  try {
    return format_target_list(parse_target_list(join(items, ";")));
  } catch (const Error& error) {
    throw Error(std::string("--arch: ") + error.what());
  }
}

Environment prepared_for_arch(const Command& command, const std::string& resolved_arch) {
  Environment env = command.env.with(kArchVariable, resolved_arch);
  // These would keep the list, or what they made from it, for later plain builds.
  const std::string_view name = base_name(command.program);
  const bool would_keep_it = is_one_of(name, {"cmake", "cmake3", "meson", "make", "gmake"});
  if (would_keep_it || compiler_named(name) || !trim(env.get(kTorchList)).empty()) return env;
  // For this machine's own GPUs torch does better: it steps down from one that it does not know.
  const std::vector<ListedTarget> wanted = for_torch(parse_target_list(resolved_arch));
  return wanted == visible_gpus(env) ? env : env.with(kTorchList, format_target_list(wanted));
}

bool is_prepared_for_arch(const Environment& env, const std::string& resolved_arch) {
  return env.get(kArchVariable) == resolved_arch && has_no_wheel_caches(env);
}

}  // namespace cubake
