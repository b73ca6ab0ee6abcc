#include "capture/launch.h"

#include "capture/session.h"
#include "capture/variables.h"

namespace cubake {
namespace {

Environment with_item(const Environment& env, std::string_view name, std::string_view item) {
  const std::optional<std::string_view> list = env.find(name);
  if (!list) return env.with(name, item);
  if (without_list_item(*list, item).found) return env;
  return env.with(name, std::string(*list).append(":").append(item));
}

Environment without_item(const Environment& env, std::string_view name, std::string_view item) {
  const std::string list = env.get(name);
  if (list == item) return env.without(name);
  const ListRemainder rest = without_list_item(list, item);
  return rest.found ? env.with(name, std::string(rest.before).append(rest.after)) : env;
}

}  // namespace

std::optional<Launch> launch_of(const Environment& env) {
  Launch launch{env.get(kFolderVariable), env.get(kHelpersVariable)};
  const std::string context = env.get(kContextVariable);
  std::vector<std::uint64_t> numbers;
  for (const std::string_view field : split(context, ',')) {
    const auto number = parse_number<std::uint64_t>(field);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  if (launch.folder.empty() || launch.helpers.empty() || numbers.size() != 8) return std::nullopt;
  launch.jobs = std::max<unsigned>(numbers[0], 1);
  launch.width = std::max<unsigned>(numbers[1], 1);
  launch.group = numbers[2];
  launch.keep_going = numbers[3] != 0;
  launch.slot = numbers[4];
  launch.depth = numbers[5];
  launch.plain_jobs = numbers[6];
  launch.wide_ninja = static_cast<pid_t>(numbers[7]);
  return launch;
}

Environment with_capture(const Environment& env, const Launch& launch) {
  using std::to_string;
  const Words context = {to_string(launch.jobs),       to_string(launch.width),
                         to_string(launch.group),      launch.keep_going ? "1" : "0",
                         to_string(launch.slot),       to_string(launch.depth),
                         to_string(launch.plain_jobs), to_string(launch.wide_ninja)};
  const Environment loaded = with_item(env, "LD_PRELOAD", launch.helpers + kLibraryName.data());
  return with_item(loaded, "ASAN_OPTIONS", kAsanExemption)
      .with(kFolderVariable, launch.folder)
      .with(kHelpersVariable, launch.helpers)
      .with(kContextVariable, join(context, ","));
}

Environment without_capture(const Environment& env) {
  const std::string helpers = env.get(kHelpersVariable);
  Words entries = env.entries();
  std::erase_if(entries,
                [](const auto& entry) { return entry.starts_with(kCaptureVariablePrefix); });
  Environment plain(std::move(entries));
  if (helpers.empty()) return plain;
  plain = without_item(plain, "LD_PRELOAD", helpers + kLibraryName.data());
  plain = without_item(plain, "PYTHONPATH", helpers + kHookName.data());
  return without_item(plain, "ASAN_OPTIONS", kAsanExemption);
}

}  // namespace cubake
