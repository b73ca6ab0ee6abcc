#include <fmt/format.h>
#include <unistd.h>

#include "background/processes.h"
#include "cache/cache_folder.h"
#include "cache/layout.h"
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

Check check_cache(const Settings& settings) {
  if (!settings.cache) return {"cache", Verdict::kOk, "turned off"};
  if (const std::string why = why_cache_is_untrusted(settings); !why.empty()) {
    return {"cache",
            Verdict::kWarning,
            why + ", so a temporary cache stands in",
            {"name a folder of your own", "export CUBAKE_CACHE_DIR=/var/tmp/cubake-$(id -u)"}};
  }
  std::string existing = CacheLayout(settings).folder;
  while (!exists(existing) && existing != folder_of(existing)) existing = folder_of(existing);
  if (::access((existing + "/.").c_str(), W_OK | X_OK) != 0) {
    return {"cache",
            Verdict::kWarning,
            existing + " cannot be written, so no new result is kept",
            {"name a folder of your own", "export CUBAKE_CACHE_DIR=/var/tmp/cubake-$(id -u)"}};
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
  return {check_limits(settings, env), check_scratch(settings, env), check_cache(settings),
          check_background(settings)};
}

}  // namespace cubake::doctor
