#include <fmt/format.h>
#include <unistd.h>

#include "background/processes.h"
#include "cache/cache_folder.h"
#include "cache/layout.h"
#include "cache/remote/address.h"
#include "config/capacity.h"
#include "doctor/checks.h"
#include "support/error.h"
#include "support/files.h"
#include "system/processes.h"
#include "system/scratch.h"

namespace cubake::doctor {
namespace {

// One step that parses torch's headers.
constexpr Bytes kLeastUsefulMemory = 3 * kGiB / 2;
constexpr Bytes kLeastUsefulRoom = kGiB;

Bytes free_space(const std::string& folder) { return room_in(folder).value_or(0); }

Check check_limits(const Settings& settings, const Environment& env) {
  const Machine machine(env);
  const Limits& limits = machine.limits();
  const unsigned slots = capacity_of(settings, limits).slots;
  const Bytes budget = memory_for_steps(settings, limits, machine.free_memory(), {});
  const std::string what =
      fmt::format("{} ({}), {} of memory ({}); {} at once within {}", counted(limits.cpus, "core"),
                  limits.cpus_from, format_size(limits.memory), limits.memory_from,
                  counted(slots, "step"), format_size(budget));
  if (budget < kLeastUsefulMemory) {
    return {"limits",
            Verdict::kWarning,
            fmt::format("{}, but one step over torch's headers takes up to {}", what,
                        format_size(kLeastUsefulMemory)),
            {settings.memory == budget
                 ? "raise --memory"
                 : "close other programs, or give this machine or job more memory"}};
  }
  if (slots < std::min(limits.cpus, settings.jobs.value_or(limits.cpus))) {
    return {"limits",
            Verdict::kWarning,
            what + ", because of the limit on processes or open files",
            {"raise them as far as you may; beyond that, ask for a higher pids limit",
             "ulimit -Sn $(ulimit -Hn) && ulimit -Su $(ulimit -Hu)"}};
  }
  if (settings.jobs_from_max_jobs && slots < limits.cpus) {
    return {"limits",
            Verdict::kWarning,
            what + ", because of MAX_JOBS",
            {"cubake stays inside memory without it", "unset MAX_JOBS"}};
  }
  return {"limits", Verdict::kOk, what};
}

Check check_scratch(const Settings& settings, const Environment& env) {
  const Remedy remedy{"name a folder on a disk with room", "mkdir -p ~/tmp && export TMPDIR=~/tmp"};
  try {
    const std::string folder = choose_scratch_parent(env, settings.cache_dir);
    const std::string what = fmt::format("{}, {} free{}", folder, format_size(free_space(folder)),
                                         is_in_memory(folder) ? ", in memory" : "");
    const std::string usual = env.get("TMPDIR").empty() ? "/tmp" : env.get("TMPDIR");
    if (real_path(usual) != folder) {
      return {"scratch",
              Verdict::kWarning,
              fmt::format("{}, because {} {}; pip and the linker still need that one", what, usual,
                          ::access(usual.c_str(), W_OK) == 0
                              ? "has only " + format_size(free_space(usual))
                              : "cannot be written"),
              {"use it for all", "export TMPDIR=" + shell_join({folder})}};
    }
    if (free_space(folder) < kLeastUsefulRoom) {
      return {"scratch", Verdict::kWarning, what + ", which a large package will fill", remedy};
    }
    return {"scratch", Verdict::kOk, what};
  } catch (const Error& error) {
    return {"scratch", Verdict::kProblem, error.what(), remedy};
  }
}

// A command that changes permissions all the way down must not reach other files, as in /tmp.
bool holds_only_a_cache(const std::string& folder) {
  const Words names = list_folder(folder);
  return !names.empty() && std::ranges::all_of(names, [](const std::string& name) {
    return starts_with_any(name, {"compiles-v", "headers-v", "last-build"}) ||
           is_one_of(name, {"libraries", "self-tests", "history", "history.lock"});
  });
}

Remedy remedy_for_closed_cache(const Settings& settings, const Environment& env) {
  if (settings.cache_dir == default_cache_folder(env) || !holds_only_a_cache(settings.cache_dir)) {
    return {
        "name a folder of your own, or one that `sudo install -d -m 2770 -g GROUP DIR` has "
        "made for your team",
        "export CUBAKE_CACHE_DIR=/var/tmp/cubake-$(id -u)"};
  }
  return {
      "set CUBAKE_CACHE_DIR to a folder of your own or, if you trust all who could write to "
      "this one, share it with your team's GROUP",
      fmt::format("sudo find {} ! -type l ! -name 'last-build*' -exec chgrp GROUP {{}} + "
                  "-exec chmod g=u,o= {{}} + -type d -exec chmod g+s {{}} +",
                  shell_join({real_path(settings.cache_dir).value_or(settings.cache_dir)}))};
}

Check check_cache(const Settings& settings, const Environment& env) {
  if (!settings.cache) return {"cache", Verdict::kOk, "turned off"};
  if (const std::string why = why_cache_is_untrusted(settings); !why.empty()) {
    return {"cache", Verdict::kWarning, why + ", so a temporary cache stands in",
            remedy_for_closed_cache(settings, env)};
  }
  std::string existing = CacheLayout(settings).folder;
  while (!exists(existing) && existing != folder_of(existing)) existing = folder_of(existing);
  if (::access((existing + "/.").c_str(), W_OK | X_OK) != 0) {
    return {"cache", Verdict::kWarning, existing + " cannot be written, so no new result is kept",
            remedy_for_closed_cache(settings, env)};
  }
  const std::string what =
      fmt::format("{}, up to {}, {} free", settings.cache_dir, format_size(settings.cache_size),
                  format_size(free_space(existing)));
  if (free_space(existing) < kLeastUsefulRoom) {
    return {"cache",
            Verdict::kWarning,
            what + ", which is too little to keep a large package",
            {"set CUBAKE_CACHE_DIR to a larger disk, or make room", "cubake cache clear"}};
  }
  return {"cache", Verdict::kOk, what};
}

Check check_remote_cache(const Settings& settings) try {
  const RemoteAddress address = parse_remote_address(settings.remote_cache);
  const std::string shown = printable(address.shown);
  if (address.kind != RemoteAddress::Kind::kFolder) {
    return {"remote", Verdict::kOk, shown + ", which was not contacted; a build warns if it fails"};
  }
  const std::string folder = address.place + "/.";
  if (::access(folder.c_str(), X_OK) != 0) {
    return {"remote",
            Verdict::kWarning,
            system_error("builds will share nothing, since they cannot open " + shown).what(),
            {"mount the folder, or make it", shell_join({"mkdir", "-p", shown})}};
  }
  if (settings.remote_read_only) return {"remote", Verdict::kOk, shown + ", only to read"};
  if (::access(folder.c_str(), W_OK) != 0) {
    return {"remote",
            Verdict::kWarning,
            shown + " cannot be written, so nothing is uploaded",
            {"ask for write access, or only read it", "export CUBAKE_REMOTE_READ_ONLY=1"}};
  }
  return {"remote", Verdict::kOk, shown};
} catch (const Error& error) {
  return {"remote",
          Verdict::kProblem,
          printable(error.what()),
          {"correct --remote-cache, CUBAKE_REMOTE_CACHE or the key in cubake.toml"}};
}

Check check_background(const Settings& settings) {
  Words processes;
  for (const pid_t pid : background::running(settings)) {
    processes.push_back(fmt::format("process {} with {}", pid, format_size(tree_memory(pid))));
  }
  return {"helpers", Verdict::kOk,
          processes.empty()
              ? "none runs in the background"
              : fmt::format("precompiling headers in {}; `cubake background stop` ends that",
                            join(processes, " and "))};
}

}  // namespace

Checks check_machine(const Settings& settings, const Environment& env) {
  Checks checks = {check_limits(settings, env), check_scratch(settings, env),
                   check_cache(settings, env)};
  if (!settings.remote_cache.empty()) checks.push_back(check_remote_cache(settings));
  checks.push_back(check_background(settings));
  return checks;
}

}  // namespace cubake::doctor
